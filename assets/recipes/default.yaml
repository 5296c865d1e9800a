# The recipe of the shipped model. docs/training.md describes each field and the data layout.
name: hilum-chest
teacher: ../../build/model-0.4.1
licence: Non-commercial research only, because Open-i is CC BY-NC-ND 4.0
catalogue: ../catalogue.yaml
data: ../../../shared/data
sources:
  - {name: Open-i, layout: openi_compact, path: openi, weight: 2.8}
  - name: NIH
    layout: nih_compact
    path: nih
    more: [nih_extra]
    small: [nih_small]
    peer_predictions: nih/chexnet_predictions.csv
    cross_validated: 0.25
    recall:
      atelectatic_opacity: 0.5
      enlarged_heart: 0.4
      airspace_opacity: 0.75
      infective_pattern: 0.7
      ill_defined_infiltrate: 0.6
      edema_pattern: 0.6
      pleural_fluid: 0.8
      emphysematous_lungs: 0.6
      scar_lines: 0.5
      pleural_band: 0.5
      nodule_or_mass: 0.8
outside: outside
folds: 2
encoder:
  size: 280
  grey_scale: equalise
  crop_borders: true
  blocks: 8
  trained_blocks: 8
concepts: &first_round
  supervision: mixed
  shared: true
  steps: 3200
  batch: 10
  head_rate: 0.001
  encoder_rate: 0.000025
  teacher_weight: 0.4
  kept_patches: 0.55
  early_size: 224
  early_steps: 2300
  lateral_weight: 0.2
  healthy_weight: 0.45
  boxed_weight: 2.0
  one_label_weight: 0.65
  box_centring: 0.3
  coded_places: true
  mirrored: 0.5
  coarsened: 0.1
  small: {size: 140, batch: 22, every: 3}
  synthetic_nodules: {nodule_or_mass: 0.1}
refinement:
  <<: *first_round
  shared: false
  steps: 1500
  head_rate: 0.0004
  encoder_rate: 0.00002
  teacher_weight: 0.2
  early_steps: 0
  whole_steps: 150
  mirrored: 0.3
  coarsened: 0.15
  twins: 1
  small: {size: 140, batch: 22, every: 5}
flags: {flagged_normals: 0.195}
gate_pictures: 1300
graph:
  steps: 400
  batch: 48
  corrected_batch: 40
  link_shrinkage: 0.01
  graph_shrinkage: 0.001
