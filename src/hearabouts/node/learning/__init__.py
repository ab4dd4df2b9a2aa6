"""The learning thread, and what it has learned."""
