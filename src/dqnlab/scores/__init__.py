"""Reading scores from other people's files."""
