"""What a node stores: its database, and the floors, plans and scans in it."""
