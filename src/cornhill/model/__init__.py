"""The vocabulary: exact numbers, commands, events, reject codes and the venue definition."""
