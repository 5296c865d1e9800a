"""Pool thresholds that suit MiniLM. Apart from the pool, so that `--help` can show them without loading torch."""

MERGE_ABOVE = 0.85  # tau_c
RELEVANT_ABOVE = 0.15  # tau_r
REPLY_TOKENS = 8192  # room for a reasoning model to think first
