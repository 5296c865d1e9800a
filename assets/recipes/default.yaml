# The recipe of the shipped model. docs/training.md describes each field and the data layout.
name: hilum-chest
start_from: ../../build/model-0.2.0
licence: Non-commercial research only, because Open-i is CC BY-NC-ND 4.0
catalogue: ../catalogue.yaml
data: ../../../shared/data
sources:
  - {name: Open-i, layout: openi_compact, path: openi, weight: 2.1}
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
  trained_blocks: 7
concepts: &first_round
  supervision: mixed
  steps: 900
  batch: 12
  head_rate: 0.0005
  encoder_rate: 0.00002
  kept_patches: 0.55
  lateral_weight: 0.2
  healthy_weight: 0.45
  small: {size: 126, batch: 24, every: 4}
  synthetic_nodules: {nodule_or_mass: 0.1}
refinement:
  <<: *first_round
  steps: 1600
  head_rate: 0.0004
  boxed_weight: 2.2
  one_label_weight: 0.5
  box_centring: 0.3
  coded_places: true
  coarsened: 0.15
  twins: 1
  small: {size: 126, batch: 30, every: 4}
refinement_share: 0.6
flags: {flagged_normals: 0.185}
gate_pictures: 1300
graph:
  steps: 400
  batch: 48
  corrected_batch: 40
  link_shrinkage: 0.01
  graph_shrinkage: 0.001
