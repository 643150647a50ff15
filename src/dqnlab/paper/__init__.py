"""The paper: its text is written once, as blocks, and rendered in each format."""
