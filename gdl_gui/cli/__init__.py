"""gdl-cli. Commands import the numeric packages only once they run, so that --help is instant."""
