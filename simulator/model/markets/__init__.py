"""Venues, order books and accounts, without Mesa."""
