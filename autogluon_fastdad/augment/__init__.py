"""Where the rows that the teacher labels come from."""
