"""The only truth: frames in segments, the mark, the fold and snapshots. See docs/journal.md."""
