# How findings are described and drafted. Model-written, and not reviewed by a clinician.
# Each phrase must read back as the same finding; a test holds that.

# From the least to the most. A sign has one of these scales, or none.
scales:
  size: [small, small to moderate, moderate, moderate to large, large]
  degree: [mild, mild to moderate, moderate, moderate to severe, severe]

# say: as an adjective. words: the meanings in wording.yaml that name it. zone: the model's third of a lung.
# The first that fits a sentence takes its words.
places:
  upper lobe: {words: [upper, lobe], zone: upper, code: {scheme: SCT, value: '45653009', meaning: Upper lobe of lung}}
  middle lobe: {words: [middle, lobe], zone: middle,
    code: {scheme: SCT, value: '72481006', meaning: Middle lobe of right lung}}
  lower lobe: {words: [base, lobe], zone: lower, code: {scheme: SCT, value: '90572001', meaning: Lower lobe of lung}}
  lingula: {say: lingular, words: [lingula], zone: middle}
  apex: {say: apical, words: [apex], zone: upper, code: {scheme: SCT, value: '86598002', meaning: Apex of lung}}
  upper zone: {words: [upper], zone: upper}
  mid zone: {words: [middle], zone: middle}
  base: {say: basal, words: [base], zone: lower}
  hilum: {say: perihilar, words: [hilum], zone: middle, code: {scheme: SCT, value: '46750007', meaning: Hilum of lung}}
  retrocardiac: {words: [retrocardiac], zone: lower}
  rib: {words: [rib], code: {scheme: SCT, value: '113197003', meaning: Rib}}
  clavicle: {words: [clavicle], code: {scheme: SCT, value: '51299004', meaning: Clavicle}}
  humerus: {say: humeral, words: [humerus]}
  sternum: {say: sternal, words: [sternum]}
  scapula: {say: scapular, words: [scapula]}
  cervical spine: {words: [cervical]}
  lumbar spine: {words: [lumbar], code: {scheme: SCT, value: '122496007', meaning: Lumbar spine}}
  thoracic spine: {words: [chest, spine], code: {scheme: SCT, value: '122495006', meaning: Thoracic spine}}
  spine: {say: spinal, words: [spine]}
  shoulder: {words: [shoulder]}
  mediastinum: {say: mediastinal, words: [mediastinum], code: {scheme: SCT, value: '72410000', meaning: Mediastinum}}
  chest wall: {words: [chest wall]}
  breast: {words: [breast]}
  abdomen: {say: abdominal, words: [abdomen], code: {scheme: SCT, value: '818981001', meaning: Abdomen}}

regions:
  lung: [upper lobe, middle lobe, lower lobe, lingula, apex, upper zone, mid zone, base, hilum, retrocardiac]
  pleura: [apex, base]
  bone: [rib, clavicle, humerus, sternum, scapula, cervical spine, lumbar spine, thoracic spine, spine]
  spine: [cervical spine, lumbar spine, thoracic spine, spine]
  nodes: [hilum, mediastinum]
  ribs: [rib, clavicle]
  joint: [shoulder, spine]
  anywhere: [hilum, mediastinum, chest wall, breast, abdomen, shoulder]

# Where the tip of a line or tube can be, as wording.yaml names it, with its preposition.
tips:
  superior vena cava: in
  cavoatrial junction: at
  right atrium: in
  right ventricle: in
  pulmonary artery: in
  brachiocephalic vein: in
  subclavian vein: in
  jugular vein: in
  azygos vein: in
  trachea: in
  carina: at
  right main bronchus: in
  left main bronchus: in
  esophagus: in
  stomach: in
  duodenum: in
  lung: in
  chest wall: in

# The kinds of a sign, as wording.yaml names them. A tip under `wrong` is a malposition, which is critical.
kinds:
  line_or_tube:
    endotracheal tube: {wrong: [carina, right main bronchus, left main bronchus, esophagus, stomach], least_mm: 20}
    tracheostomy tube: {wrong: [carina, right main bronchus, left main bronchus, esophagus]}
    enteric tube: {wrong: [trachea, carina, right main bronchus, left main bronchus, lung, esophagus]}
    chest tube: {wrong: [chest wall]}
    central line: {wrong: &veins [right ventricle, pulmonary artery, jugular vein, azygos vein]}
    picc: {say: PICC, wrong: *veins}
    port: {wrong: *veins}
    dialysis catheter: {wrong: *veins}
    pulmonary artery catheter: {wrong: [right ventricle, jugular vein, azygos vein]}
  implanted_device: {pacemaker: {}, defibrillator: {}, prosthetic valve: {}, stent: {}}
  pleural_line: {tension: {say: tension pneumothorax}}

# say         the noun, if not the sign's name. `several` is its plural, where it can be counted
# region      where it can lie; `at` is the place that it has when none is given
# scale       of its severity
# sided       false if it has no side
# urgency     for ranking the impression, where the catalogue gives none
# incidental  it enters the impression only if nothing else does
# means       the sign is another one with these attributes. `of` lists the signs that imply it, the plainest first
signs:
  opacity: {say: opacity, several: opacities, region: lung, scale: degree, urgency: 0.5}
  atelectatic_opacity: {say: atelectasis, region: lung, scale: degree}
  lobar_collapse: {say: lobar collapse, region: lung}
  airspace_opacity: {say: consolidation, region: lung, scale: degree}
  infective_pattern: {say: pneumonia, region: lung, scale: degree}
  ill_defined_infiltrate: {say: infiltrate, several: infiltrates, region: lung, scale: degree, urgency: 0.6}
  basal_opacity:
    say: basal opacity
    means: {of: &opacities [opacity, streaky_opacity, patchy_opacity, rounded_density, airspace_opacity], place: [base, lower lobe]}
  mid_zone_opacity: {say: mid zone opacity, means: {of: *opacities, place: [mid zone, middle lobe, lingula]}}
  upper_zone_opacity: {say: upper zone opacity, means: {of: *opacities, place: [upper zone, upper lobe, apex]}}
  perihilar_opacity: {say: perihilar opacity, means: {of: *opacities, place: [hilum]}}
  retrocardiac_opacity: {say: retrocardiac opacity, means: {of: *opacities, place: [retrocardiac]}}
  streaky_opacity: {say: streaky opacity, several: streaky opacities, region: lung, scale: degree, urgency: 0.2}
  patchy_opacity: {say: patchy opacity, several: patchy opacities, region: lung, scale: degree, urgency: 0.6}
  opaque_hemithorax: {say: hemithorax white-out}
  nodule_or_mass: {say: pulmonary nodule, several: pulmonary nodules, region: lung, scale: size}
  large_mass: {say: lung mass, several: lung masses, region: lung, scale: size, urgency: 0.7}
  multiple_nodules: {say: multiple nodules, means: {of: [nodule_or_mass, large_mass], multiple: true}}
  rounded_density: {say: rounded density, several: rounded densities, region: lung, scale: size, urgency: 0.5}
  cavitation: {say: cavitation, region: lung}
  calcified_granuloma: {say: calcified granuloma, several: calcified granulomas, region: lung, scale: size, incidental: true}
  scar_lines: {say: scarring, region: lung, scale: degree}
  apical_scarring: {say: apical scarring, means: {of: [scar_lines], place: [apex, upper lobe, upper zone]}}
  interstitial_markings: {say: interstitial pattern, region: lung, scale: degree, urgency: 0.4}
  edema_pattern: {say: pulmonary edema, region: lung, scale: degree}
  vascular_congestion: {say: vascular congestion, scale: degree, urgency: 0.5}
  bronchovascular_crowding: {say: bronchovascular crowding, region: lung, scale: degree, incidental: true}
  bronchiectasis: {region: lung, scale: degree, urgency: 0.2}
  emphysematous_lungs: {say: emphysema, region: lung, scale: degree}
  hyperinflation: {scale: degree}
  hyperlucency: {say: hyperlucency, region: lung, scale: degree}
  low_lung_volumes: {scale: degree, incidental: true}
  volume_loss: {say: volume loss, region: lung, scale: degree, urgency: 0.3}
  lung_resection: {region: lung, incidental: true}
  pleural_fluid: {say: pleural effusion, several: pleural effusions, region: pleura, scale: size}
  large_fluid_level: {say: large pleural effusion, means: {of: [pleural_fluid], severity: moderate to large}}
  blunted_angle: {say: costophrenic angle blunting, scale: degree, urgency: 0.3}
  pleural_band: {say: pleural thickening, region: pleura, scale: degree}
  apical_cap: {say: apical cap, means: {of: [pleural_band], place: [apex]}}
  pleural_line: {say: pneumothorax, several: pneumothoraces, region: pleura, scale: size}
  deep_sulcus: {say: deep sulcus sign}
  enlarged_heart: {say: cardiomegaly, scale: degree, sided: false}
  markedly_enlarged_heart: {say: severe cardiomegaly, sided: false, means: {of: [enlarged_heart], severity: moderate to severe}}
  cardiothoracic_ratio: {sided: false, urgency: 0.2}
  pericardial_effusion: {scale: size, sided: false}
  tortuous_aorta: {say: aortic tortuosity, scale: degree, sided: false, incidental: true}
  aortic_calcification: {scale: degree, sided: false, incidental: true}
  aortic_aneurysm: {scale: size, sided: false}
  aortic_dissection: {sided: false}
  wide_mediastinum: {say: mediastinal widening, scale: degree, urgency: 0.75}
  mediastinal_shift: {scale: degree, urgency: 0.75}
  hilar_enlargement: {say: hilar enlargement, scale: degree, urgency: 0.6}
  calcified_nodes: {say: lymph node calcification, region: nodes, scale: size, incidental: true}
  pneumomediastinum: {scale: degree, sided: false}
  epicardial_fat: {incidental: true}
  herniated_viscus: {say: hiatal hernia, scale: size}
  flat_diaphragm: {say: diaphragmatic flattening, scale: degree, incidental: true}
  raised_hemidiaphragm: {say: hemidiaphragm elevation, scale: degree}
  eventration: {scale: degree, incidental: true}
  free_air: {say: pneumoperitoneum, scale: size}
  cortical_break: {say: fracture, several: fractures, region: bone, scale: degree}
  acute_fracture: {means: {of: [cortical_break], age: acute}}
  rib_deformity: {say: deformity, several: deformities, region: ribs, at: rib, scale: degree, incidental: true}
  vertebral_wedging: {say: wedge deformity, several: wedge deformities, region: spine, scale: degree, urgency: 0.3}
  spinal_degeneration: {say: degenerative change, region: spine, at: spine, scale: degree, incidental: true}
  joint_degeneration: {scale: degree, incidental: true}
  scoliosis: {region: spine, scale: degree, incidental: true}
  kyphosis: {region: spine, scale: degree, sided: false, incidental: true}
  osteopenia: {region: spine, scale: degree, sided: false, incidental: true}
  dislocation: {region: joint}
  bone_lesion: {several: bone lesions, region: bone}
  pectus: {scale: degree, sided: false, incidental: true}
  mastectomy: {incidental: true}
  subcutaneous_emphysema: {scale: degree}
  line_or_tube: {say: catheter, urgency: 0.05}
  implanted_device: {say: implanted device, incidental: true}
  surgical_clips: {say: surgical clips, region: anywhere, incidental: true}
  sternotomy: {say: sternotomy wires, sided: false, incidental: true}
  spinal_fusion: {say: fusion hardware, region: spine, sided: false, incidental: true}
  foreign_body: {several: foreign bodies, region: anywhere, scale: size}

# Signs that cannot both be present.
opposites:
  - [hyperinflation, low_lung_volumes]

# Beginnings of words that may name a critical sign, in any language. They only ever raise a question.
alarms:
  pleural_line: p?neumot[h]?[oó]r|pnumo|pneumo\b|pnömot|klaplong|odma\b|пневмоторакс|气胸|気胸|기흉|استرواح
  free_air: p?neumoperit|freie luft|aire libre
  pneumomediastinum: p?neumom[eé]diast
