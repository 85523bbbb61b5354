"""What the feed worker runs: the `hub` starts feeds, whose `link` puts quotes on the `board`."""
