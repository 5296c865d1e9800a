# The words in which a report is drafted. Model-written, and not reviewed by a clinician.
# A sign or diagnosis that is not listed is called by its name in the catalogue.

normal_chest:
  findings:
    - The lungs are clear.
    - There is no pleural effusion or pneumothorax.
    - The heart and mediastinum are normal.
    - No abnormality of the diaphragm or bones is seen.
  impression: [Normal chest radiograph.]
normal_other:
  findings: [No abnormality is seen.]
  impression: [Normal study.]

# Groups of the catalogue whose negatives share a sentence.
regions:
  Lung opacities: Lungs
  Lung nodules: Lungs
  Interstitium and vessels: Lungs
  Lung volume: Lungs
  Diaphragm: Bones and chest wall

diagnoses:
  consolidation: consolidation
  effusion: a pleural effusion
  emphysema: emphysema
  fibrosis: scarring
  fracture: a fracture
  hernia: a hiatal or diaphragmatic hernia
  lung_lesion: a lung nodule or mass
  pneumothorax: a pneumothorax

signs:
  atelectatic_opacity: a band or wedge of collapsed lung
  airspace_opacity: an airspace opacity
  infective_pattern: an opacity typical of pneumonia
  ill_defined_infiltrate: an ill-defined infiltrate
  basal_opacity: a basal opacity
  mid_zone_opacity: a mid-zone opacity
  upper_zone_opacity: an upper-zone opacity
  perihilar_opacity: a perihilar opacity
  retrocardiac_opacity: a retrocardiac opacity
  opaque_hemithorax: an opaque hemithorax
  nodule_or_mass: a nodule or mass
  large_mass: a mass over 3 cm
  rounded_density: an indeterminate rounded density
  calcified_granuloma: a calcified granuloma
  scar_lines: linear or reticular scarring
  edema_pattern: an edema pattern
  emphysematous_lungs: emphysematous change
  hyperlucency: hyperlucency or bullous change
  volume_loss: volume loss
  blunted_angle: a blunted costophrenic angle
  large_fluid_level: pleural fluid above the dome of the diaphragm
  pleural_band: a thickened pleural stripe
  apical_cap: an apical cap
  pleural_line: pleural air
  deep_sulcus: a deep sulcus
  enlarged_heart: enlargement of the cardiac silhouette
  markedly_enlarged_heart: marked enlargement of the heart
  tortuous_aorta: a tortuous aorta
  wide_mediastinum: widening of the mediastinum
  hilar_enlargement: hilar enlargement
  flat_diaphragm: flattening of the diaphragm
  raised_hemidiaphragm: a raised hemidiaphragm
  cortical_break: a cortical break or callus
  acute_fracture: an acute fracture
  rib_deformity: a rib or clavicle deformity
  line_or_tube: a catheter or tube
  implanted_device: an implanted device
  sternotomy: evidence of a sternotomy

plural:
  - multiple_nodules
  - interstitial_markings
  - bronchovascular_crowding
  - low_lung_volumes
  - calcified_nodes
  - surgical_clips
