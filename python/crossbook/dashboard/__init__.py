"""The browser dashboard: one page, whose panels follow what its server has."""
