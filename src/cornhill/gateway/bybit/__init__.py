"""The Bybit v5 dialect, for bots that already speak it. It only translates."""
