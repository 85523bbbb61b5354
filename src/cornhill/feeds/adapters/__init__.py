"""One module for each family of venues. `cornhill.feeds.adapter` says what each offers."""
