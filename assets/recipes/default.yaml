# The recipe of the shipped model. docs/training.md describes each field and the data layout.
name: hilum-chest
licence: Non-commercial research only, because Open-i is CC BY-NC-ND 4.0
catalogue: ../catalogue.yaml
data: ../../../shared/data
sources:
  - {name: Open-i, layout: openi_compact, path: openi, weight: 1.9}
  - name: NIH
    layout: nih_compact
    path: nih
    more: [nih_extra]
    small: [nih_small]
    reads: nih_reads
    peer_predictions: nih/chexnet_predictions.csv
    cross_validated: 0.3
shortcuts: {pneumothorax: Chest drain}
outside: outside
anatomy: anatomy
folds: 4
encoder:
  size: 224
  grey_scale: equalise
  crop_borders: true
  blocks: 8
  trained_blocks: 8
concepts:
  supervision: ground_truth
  steps: 1850
  batch: 14
  kept_patches: 0.7
  whole_steps: 220
  small: {size: 126, batch: 10, kept_patches: 0.85, read_weight: 2.0}
  head_rate: 0.001
  encoder_rate: 0.00004
  rate_decay: 0.85
  embedding_rate: 0.00001
  warm_up: 100
  averaging: 0.006
  healthy_weight: 0.45
  lateral_weight: 0.15
  boxed_weight: 1.5
  one_label_weight: 0.45
  box_centring: 0.3
  coded_places: true
  mirrored: 0.3
  coarsened: 0.1
  synthetic_nodules: {nodule_or_mass: 0.07}
gate_pictures: 1300
graph:
  steps: 300
  batch: 48
  corrected_batch: 40
  missed_share: 0.35
  correction_weight: 1.0
  link_shrinkage: 0.01
  graph_shrinkage: 0.02
  push_shrinkage: 0.0005
flags: {flagged_normals: 0.18}
