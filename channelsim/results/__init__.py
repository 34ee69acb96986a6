"""A study's results: the table of metrics, the tables, and the folder that stores them."""
