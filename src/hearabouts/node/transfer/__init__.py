"""Whole sites, in and out: imports, exports and backups."""
