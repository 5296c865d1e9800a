# The paper's set-up for MIMIC-CXR. NOT RUN: the data needs credentials, and the steps need a GPU.
# Copy this file beside the data, and write the catalogue first:
#   hilum concepts paper-mimic.yaml --top 1024 --server URL --llm deepseek-r1:32b --output mimic-catalogue.yaml
name: paper-mimic
catalogue: mimic-catalogue.yaml
sources:
  - {name: MIMIC-CXR, layout: mimic, path: mimic-cxr-jpg}
# BiomedCLIP, which open_clip loads, stands in for the paper's MedCLIP.
encoder: {library: open_clip, name: microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224}
concepts: {supervision: mixed, steps: 50000, batch: 256, prior_weight: 1.0}
architecture: {width: 64, experts: 8, expert_width: 32, unlinked_edges: true}
graph: {steps: 20000, batch: 32}
