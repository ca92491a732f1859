"""What tests share. docs/testing.md describes it."""
