"""Train the encoder and the heads that find signs on a film."""
