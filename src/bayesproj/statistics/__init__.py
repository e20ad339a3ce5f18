"""From rows to mergeable class statistics and a bounded sample."""
