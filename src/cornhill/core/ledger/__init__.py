"""Balances, holds, settlement and transfers."""
