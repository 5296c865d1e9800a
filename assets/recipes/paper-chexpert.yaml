# The paper's set-up for CheXpert. NOT RUN: the data needs credentials, and the steps need a GPU.
# Copy this file beside the data, and write the catalogue first:
#   hilum concepts paper-chexpert.yaml --top 1024 --server URL --llm deepseek-r1:32b --output chexpert-catalogue.yaml
name: paper-chexpert
catalogue: chexpert-catalogue.yaml
sources:
  - {name: CheXpert, layout: chexpert, path: CheXpert-v1.0}
# BiomedCLIP, which open_clip loads, stands in for the paper's MedCLIP.
encoder: {library: open_clip, name: microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224}
concepts: {supervision: mixed, steps: 50000, batch: 256, prior_weight: 1.0}
architecture: {width: 64, experts: 8, expert_width: 32, unlinked_edges: true}
graph: {steps: 20000, batch: 32}
