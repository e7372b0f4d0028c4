"""The templates of the pages in reports/, and the code that makes their tables from the records."""
