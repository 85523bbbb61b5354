"""The journal on PostgreSQL, which nodes share. Import it late, since its driver is slow to."""
