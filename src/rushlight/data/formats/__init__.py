"""One reader for each format of table. Each yields the table in chunks; `data.reading` chooses among them."""
