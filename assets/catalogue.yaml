# Signs, links and label rules are model-labelled: no clinician has reviewed them.
# docs/catalogue.md describes each field.
domain: chest
question: Which diagnoses do the signs on this chest radiograph support?
not_looked_for: [tube and line position, free air under the diaphragm, tuberculosis, aortic dissection, pulmonary
    embolism, bone lesions, anything outside the chest]
diagnoses:
- {id: atelectasis, name: Atelectasis, urgency: 0.3, opacity: true,
  code: {scheme: SCT, value: '46621007', meaning: Atelectasis}}
- {id: cardiomegaly, name: Cardiomegaly, urgency: 0.2,
  code: {scheme: SCT, value: '8186001', meaning: Cardiomegaly}}
- {id: consolidation, name: Consolidation or airspace disease, urgency: 0.7, opacity: true,
  code: {scheme: SCT, value: '95436008', meaning: Lung consolidation}}
- {id: edema, name: Pulmonary edema, urgency: 0.8, opacity: true,
  code: {scheme: SCT, value: '19242006', meaning: Pulmonary edema}}
- {id: effusion, name: Pleural effusion, urgency: 0.6,
  code: {scheme: SCT, value: '60046008', meaning: Pleural effusion}}
- {id: emphysema, name: Emphysema or COPD, urgency: 0.1}
- {id: fibrosis, name: Scarring or fibrosis, urgency: 0.1, opacity: true,
  code: {scheme: SCT, value: '112674009', meaning: Fibrosis}}
- {id: fracture, name: 'Fracture, acute or healed', urgency: 0.4,
  code: {scheme: SCT, value: '125605004', meaning: Fracture of bone}}
- {id: hernia, name: Hiatal or diaphragmatic hernia, urgency: 0.1,
  code: {scheme: SCT, value: '39839004', meaning: Diaphragmatic hernia}}
- {id: lung_lesion, name: Lung nodule or mass, urgency: 0.6}
- {id: pleural_thickening, name: Pleural thickening, urgency: 0.1}
- {id: pneumonia, name: Pneumonia, urgency: 0.8, opacity: true,
  code: {scheme: SCT, value: '233604007', meaning: Pneumonia}}
- {id: pneumothorax, name: Pneumothorax, urgency: 1.0,
  code: {scheme: SCT, value: '36118008', meaning: Pneumothorax}}
regions: # left, top, right and bottom on a frontal film
  chest: [0.02, 0.02, 0.98, 0.95]
  lungs: [0.07, 0.06, 0.93, 0.88]
  apices: [0.14, 0.03, 0.86, 0.42]
  hila: [0.24, 0.24, 0.78, 0.64]
  lower_chest: [0.04, 0.35, 0.96, 0.98]
  bases: [0.04, 0.48, 0.96, 0.98]
  heart: [0.3, 0.4, 0.86, 0.86]
  behind_heart: [0.34, 0.48, 0.8, 0.9]
  mediastinum: [0.33, 0.1, 0.7, 0.72]
  spine: [0.38, 0.05, 0.62, 0.95]
patterns:
- id: heart_failure
  name: Heart failure
  prompt: Look for septal lines and pleural fluid, and compare with an earlier film.
  needs: [[enlarged_heart], [vascular_congestion, edema_pattern, interstitial_markings, pleural_fluid]]
- id: tension_pneumothorax
  name: Tension pneumothorax
  prompt: Check whether the mediastinum is pushed away from the pleural air. Tell the team at once if it is.
  needs: [[pleural_line, deep_sulcus], [mediastinal_shift]]
- id: hydropneumothorax
  name: Hydropneumothorax
  prompt: Look for a horizontal air-fluid level on the side of the pleural air.
  needs: [[pleural_line], [pleural_fluid]]
- id: obstructing_mass
  name: Collapse behind a mass
  prompt: Look at the hilum for a mass that blocks the bronchus.
  needs: [[lobar_collapse, volume_loss], [hilar_enlargement, large_mass]]
- id: cavitating_infection
  name: Cavitating infection
  prompt: Consider an abscess or tuberculosis, which the model does not look for.
  needs: [[cavitation], [airspace_opacity, infective_pattern, upper_zone_opacity]]
- id: chest_trauma
  name: Chest trauma
  prompt: Look for a pneumothorax, a contusion and further fractures.
  needs: [[acute_fracture], [subcutaneous_emphysema, pleural_fluid, pleural_line, pneumomediastinum]]
concepts:

- id: atelectatic_opacity
  name: Band or wedge of collapsed lung
  group: Lung opacities
  definition: A linear, plate-like or wedge-shaped opacity of airless lung, of any size.
  synonyms: [atelectasis, atelectases, atelectatic]
  position: [0.35, 0.64]
  region: lungs
  focal: true
  defines: atelectasis
  links: {atelectasis: 1}
  rule:
    codes: [Pulmonary Atelectasis]
    entailed_by: atelectasis
    boxes: [Atelectasis]

- id: lobar_collapse
  name: Lobar collapse
  group: Lung opacities
  definition: A whole lobe or lung without air, with a displaced fissure.
  synonyms: [collapsed lobe, lobar atelectasis, lobe collapse]
  position: [0.37, 0.56]
  focal: true
  parent: atelectatic_opacity
  reader_only: true
  urgency: 0.7
  links: {atelectasis: 1}
  rule:
    grade_of: atelectasis

- id: airspace_opacity
  name: Airspace opacity
  group: Lung opacities
  definition: Fluffy or confluent opacity that hides the vessels, with or without air bronchograms.
  synonyms: [consolidation, consolidative opacity, airspace disease, air space disease, air space opacity, alveolar
      opacity, air bronchogram]
  position: [0.33, 0.55]
  region: lungs
  focal: true
  defines: consolidation
  links: {consolidation: 1, pneumonia: 1, edema: 1}
  rule:
    codes: [Airspace Disease, Consolidation]
    entailed_by: consolidation
    boxes: [Lung Opacity, Consolidation]
    reads: [Consolidation, Lung Opacity, Airspace opacity]

- id: infective_pattern
  name: Opacity typical of pneumonia
  group: Lung opacities
  definition: Lobar, segmental or patchy opacity that is judged to be infection, and not collapse or fluid.
  synonyms: [pneumonia, bronchopneumonia, lobar opacity]
  position: [0.35, 0.52]
  region: lungs
  focal: true
  defines: pneumonia
  links: {pneumonia: 1, consolidation: 1}
  rule:
    codes: [Pneumonia]
    entailed_by: pneumonia
    boxes: [Pneumonia]

- id: ill_defined_infiltrate
  name: Ill-defined infiltrate
  group: Lung opacities
  definition: Hazy lung opacity with no clear margin.
  synonyms: [infiltrate, infiltration, hazy opacity, ground glass]
  position: [0.66, 0.55]
  region: lungs
  focal: true
  links: {pneumonia: 1, consolidation: 1, edema: 1}
  rule:
    codes: [Infiltrate]
    tags: [Infiltration]
    boxes: [Infiltrate]

- id: basal_opacity
  name: Basal opacity
  group: Lung opacities
  definition: Any opacity in a lower lobe or at a lung base.
  synonyms: [basilar opacity, bibasilar opacity, lower lobe opacity, base opacity]
  position: [0.3, 0.68]
  region: bases
  focal: true
  links: {atelectasis: 1, consolidation: 1, pneumonia: 1}
  rule:
    codes: [Opacity/base, Opacity/lower lobe]

- id: mid_zone_opacity
  name: Mid-zone opacity
  group: Lung opacities
  definition: Any opacity in the middle lobe, the lingula or the mid lung.
  synonyms: [middle lobe opacity, lingular opacity, midlung opacity, mid lung opacity]
  position: [0.3, 0.5]
  region: lungs
  focal: true
  links: {atelectasis: 1, consolidation: 1}
  rule:
    codes: [Opacity/middle lobe, Opacity/lingula]

- id: upper_zone_opacity
  name: Upper-zone opacity
  group: Lung opacities
  definition: Any opacity in an upper lobe or at an apex.
  synonyms: [upper lobe opacity, apical opacity]
  position: [0.33, 0.27]
  region: apices
  focal: true
  links: {fibrosis: 1, pneumonia: 1, consolidation: 1}
  rule:
    codes: [Opacity/upper lobe, Opacity/apex]

- id: perihilar_opacity
  name: Perihilar opacity
  group: Lung opacities
  definition: Opacity that spreads from or overlies a hilum.
  synonyms: [hilar opacity, suprahilar opacity, infrahilar opacity]
  position: [0.41, 0.44]
  region: hila
  focal: true
  links: {edema: 1, consolidation: 1}
  rule:
    codes: [Opacity/hilum]

- id: streaky_opacity
  name: Streaky opacity
  group: Lung opacities
  definition: Thin linear or strand-like opacities.
  synonyms: [linear opacity, streaky density, bandlike opacity]
  position: [0.7, 0.65]
  region: lungs
  focal: true
  links: {atelectasis: 1, fibrosis: 1}
  rule:
    codes: [Opacity/streaky]

- id: patchy_opacity
  name: Patchy opacity
  group: Lung opacities
  definition: Scattered, uneven areas of increased density.
  synonyms: [patchy density, multifocal opacity]
  position: [0.7, 0.52]
  region: lungs
  focal: true
  links: {consolidation: 1, pneumonia: 1}
  rule:
    codes: [Opacity/patchy]

- id: retrocardiac_opacity
  name: Retrocardiac opacity
  group: Lung opacities
  definition: Increased density behind the heart.
  synonyms: [retrocardiac density]
  position: [0.6, 0.66]
  region: behind_heart
  links: {hernia: 1, atelectasis: 1, consolidation: 1, pneumonia: 1}
  rule:
    codes: [Opacity/retrocardiac, Density/retrocardiac]

- id: opaque_hemithorax
  name: Opaque hemithorax
  group: Lung opacities
  definition: One side of the chest is white from apex to base.
  synonyms: [white out, whiteout, opacified hemithorax]
  position: [0.72, 0.5]
  focal: true
  reader_only: true
  urgency: 0.9
  links: {effusion: 1, atelectasis: 1, consolidation: 1}

- id: nodule_or_mass
  name: Nodule or mass
  group: Lung nodules
  definition: A rounded, circumscribed lung opacity of any size, other than a calcified granuloma.
  synonyms: [nodule, lung lesion, pulmonary lesion, coin lesion]
  position: [0.3, 0.42]
  region: lungs
  focal: true
  defines: lung_lesion
  links: {lung_lesion: 1}
  rule:
    codes: [Nodule, Mass]
    entailed_by: lung_lesion
    boxes: [Nodule, Mass, Diffuse Nodule]
    reads: [Nodule, Mass, Diffuse Nodule, Nodule or mass]

- id: large_mass
  name: Mass over 3 cm
  group: Lung nodules
  definition: A circumscribed opacity more than 3 cm across.
  synonyms: [mass, lung mass, pulmonary mass]
  position: [0.32, 0.35]
  region: lungs
  focal: true
  parent: nodule_or_mass
  code: {scheme: SCT, value: '4147007', meaning: Mass}
  links: {lung_lesion: 1}
  rule:
    codes: [Mass]
    grade_of: lung_lesion
    tags: [Mass]
    boxes: [Mass]
    reads: [Mass]

- id: multiple_nodules
  name: Multiple nodules
  group: Lung nodules
  definition: Two or more rounded lung opacities.
  synonyms: [scattered nodules, numerous nodules, bilateral nodules]
  position: [0.7, 0.42]
  region: lungs
  focal: true
  parent: nodule_or_mass
  code: {scheme: SCT, value: '445249002', meaning: Multiple nodules of lung}
  links: {lung_lesion: 1}
  rule:
    codes: [Nodule/multiple, Nodule/scattered]
    grade_of: lung_lesion
    boxes: [Diffuse Nodule]
    reads: [Diffuse Nodule]

- id: rounded_density
  name: Indeterminate rounded density
  group: Lung nodules
  definition: A rounded shadow that may lie in the lung, a rib or the skin.
  synonyms: [nodular opacity, nodular density, round opacity, rounded opacity, rounded density]
  position: [0.72, 0.47]
  region: lungs
  focal: true
  links: {lung_lesion: 1}
  rule:
    codes: [Opacity/round, Density/round]

- id: cavitation
  name: Cavitation
  group: Lung nodules
  definition: An air space within a nodule, a mass or consolidation.
  synonyms: [cavity, cavitary lesion, cavitating lesion]
  position: [0.33, 0.3]
  focal: true
  reader_only: true
  urgency: 0.7
  links: {lung_lesion: 1, pneumonia: 1}
  rule:
    codes: [Cavitation]

- id: calcified_granuloma
  name: Calcified granuloma
  group: Lung nodules
  definition: A small, sharply defined nodule as dense as bone.
  synonyms: [granuloma, granulomata, calcified nodule, granulomatous disease]
  position: [0.27, 0.47]
  region: lungs
  focal: true
  links: {lung_lesion: -1}
  rule:
    codes: [Calcified Granuloma, Granuloma, Calcinosis/lung/lower lobe, Calcinosis/lung/upper lobe, Granulomatous
        Disease]
    boxes: [Calcification]
    reads: [Calcification]

- id: scar_lines
  name: Scar lines or fibrotic reticulation
  group: Interstitium and vessels
  definition: Sharp, irregular lines or coarse reticulation, often with distortion.
  synonyms: [scar, scarring, fibrosis, fibrotic change, honeycombing]
  position: [0.68, 0.6]
  region: lungs
  focal: true
  defines: fibrosis
  links: {fibrosis: 1}
  rule:
    codes: [Cicatrix, Pulmonary Fibrosis, 'Lung Diseases, Interstitial', Fibrosis]
    entailed_by: fibrosis
    boxes: [Fibrosis]
    reads: [Fibrosis]

- id: apical_scarring
  name: Apical scarring
  group: Interstitium and vessels
  definition: Irregular lines or distortion at an apex or in an upper lobe.
  synonyms: [biapical scarring, apical scar, upper lobe scarring]
  position: [0.35, 0.19]
  region: apices
  focal: true
  parent: scar_lines
  links: {fibrosis: 1, pleural_thickening: 1}
  rule:
    codes: [Cicatrix/apex, Cicatrix/upper lobe]
    grade_of: fibrosis

- id: interstitial_markings
  name: Increased interstitial markings
  group: Interstitium and vessels
  definition: More fine lines or reticulation than the vessels account for.
  synonyms: [interstitial markings, interstitial opacity, interstitial prominence, reticular opacity, reticulation]
  position: [0.7, 0.45]
  region: lungs
  focal: true
  links: {edema: 1, fibrosis: 1}
  rule:
    codes: [Markings/interstitial, Opacity/interstitial, Lung/interstitial, Infiltrate/interstitial]

- id: edema_pattern
  name: Edema pattern
  group: Interstitium and vessels
  definition: Kerley lines, peribronchial cuffs or symmetrical perihilar haze that is judged to be fluid.
  synonyms: [edema, oedema, pulmonary edema, kerley lines, kerley b lines, septal lines, bat wing]
  position: [0.6, 0.46]
  region: lungs
  defines: edema
  links: {edema: 1}
  rule:
    codes: [Pulmonary Edema]
    entailed_by: edema

- id: vascular_congestion
  name: Vascular congestion
  group: Interstitium and vessels
  definition: Distended or indistinct pulmonary vessels, or upper-lobe diversion.
  synonyms: [congestion, cephalization, upper lobe diversion, vascular redistribution, vascular prominence]
  position: [0.58, 0.38]
  region: hila
  links: {edema: 1, cardiomegaly: 1}
  rule:
    codes: [Pulmonary Congestion]

- id: bronchovascular_crowding
  name: Crowded bronchovascular markings
  group: Interstitium and vessels
  definition: Vessels and bronchi drawn together or unusually prominent.
  synonyms: [bronchovascular crowding, vascular crowding, bronchovascular markings]
  position: [0.4, 0.58]
  region: lungs
  links: {atelectasis: 1}
  rule:
    codes: [Markings/bronchovascular]

- id: emphysematous_lungs
  name: Emphysematous lungs
  group: Lung volume
  definition: Large, lucent lungs with thinned vessels, beyond what a deep breath explains.
  synonyms: [emphysema, emphysematous, copd, chronic obstructive pulmonary disease]
  position: [0.3, 0.33]
  region: lungs
  defines: emphysema
  links: {emphysema: 1}
  rule:
    codes: [Emphysema, Pulmonary Emphysema, Bullous Emphysema, 'Pulmonary Disease, Chronic Obstructive']
    entailed_by: emphysema
    reads: [Emphysema]

- id: hyperinflation
  name: Hyperinflation
  group: Lung volume
  definition: More than ten posterior ribs of lung, or a deep retrosternal space.
  synonyms: [hyperinflated, hyperexpanded, hyperexpansion, hyperaerated, overinflated]
  position: [0.7, 0.35]
  region: lungs
  links: {emphysema: 1}
  rule:
    codes: [Lung/hyperdistention]

- id: hyperlucency
  name: Hyperlucent lung or bullae
  group: Lung volume
  definition: A region darker than the lung around it, or a thin-walled air space.
  synonyms: [hyperlucent, hyperlucency, bulla, bullae, bleb]
  position: [0.68, 0.26]
  region: lungs
  focal: true
  links: {emphysema: 1, pneumothorax: 1}
  rule:
    codes: ['Lung, Hyperlucent', Blister, Lucency/lung]

- id: low_lung_volumes
  name: Low lung volumes
  group: Lung volume
  definition: Shallow inspiration, with high hemidiaphragms on both sides.
  synonyms: [hypoinflated, hypoinflation, low volumes, poor inspiration, shallow inspiration]
  position: [0.5, 0.6]
  region: bases
  links: {atelectasis: 1, emphysema: -1, cardiomegaly: -1}
  rule:
    codes: [Lung/hypoinflation]

- id: volume_loss
  name: One-sided volume loss
  group: Lung volume
  definition: A smaller lung or lobe, with a displaced fissure or hilum.
  synonyms: [volume loss]
  position: [0.3, 0.4]
  region: lungs
  focal: true
  links: {atelectasis: 1, fibrosis: 1, pneumonia: -1}
  rule:
    codes: [Volume Loss, Pneumonectomy]

- id: pleural_fluid
  name: Pleural fluid
  group: Pleura
  definition: A meniscus, a layering haze or a blunted angle that is judged to be fluid.
  synonyms: [effusion, pleural effusion, pleural fluid, meniscus]
  position: [0.16, 0.74]
  region: lower_chest
  focal: true
  defines: effusion
  links: {effusion: 1, edema: 1}
  rule:
    codes: [Pleural Effusion]
    entailed_by: effusion
    boxes: [Effusion]
    reads: [Effusion]

- id: blunted_angle
  name: Blunted costophrenic angle
  group: Pleura
  definition: Loss of the sharp lateral or posterior angle, from fluid, scarring or a flat diaphragm.
  synonyms: [blunting, blunted angle, costophrenic blunting, blunted sulcus]
  position: [0.84, 0.76]
  region: bases
  focal: true
  links: {effusion: 1, pleural_thickening: 1}
  rule:
    codes: [Costophrenic Angle/blunted, Costophrenic Angle/obscured, Sulcus/blunted, Sulcus/obscured]

- id: large_fluid_level
  name: Fluid above the dome
  group: Pleura
  definition: Pleural fluid that hides the hemidiaphragm.
  synonyms: [large effusion, moderate effusion, large pleural effusion, moderate pleural effusion]
  position: [0.2, 0.64]
  region: lower_chest
  focal: true
  parent: pleural_fluid
  links: {effusion: 1, atelectasis: 1}
  rule:
    codes: [Pleural Effusion/large, Pleural Effusion/moderate]
    grade_of: effusion

- id: pleural_band
  name: Thickened pleural stripe
  group: Pleura
  definition: A soft-tissue band along the chest wall, a fissure or an apex.
  synonyms: [pleural thickening, thickened pleura, pleural plaque]
  position: [0.15, 0.45]
  region: chest
  focal: true
  defines: pleural_thickening
  links: {pleural_thickening: 1}
  rule:
    codes: [Thickening/pleura]
    entailed_by: pleural_thickening
    boxes: [Pleural Thickening]
    reads: [Pleural Thickening]

- id: apical_cap
  name: Apical cap
  group: Pleura
  definition: A crescent of soft tissue over a lung apex.
  synonyms: [apical pleural thickening, biapical pleural thickening, apical capping]
  position: [0.65, 0.15]
  region: apices
  focal: true
  parent: pleural_band
  links: {pleural_thickening: 1}
  rule:
    codes: [Thickening/pleura/apex]
    grade_of: pleural_thickening

- id: pleural_line
  name: Pleural line or pleural air
  group: Pleura
  definition: A thin visceral pleural edge with no lung markings beyond it.
  synonyms: [pneumothorax, pneumothoraces, pleural air, pleural line, hydropneumothorax, ptx]
  position: [0.25, 0.22]
  region: chest
  focal: true
  defines: pneumothorax
  links: {pneumothorax: 1}
  rule:
    codes: [Pneumothorax, Hydropneumothorax, Hemopneumothorax]
    entailed_by: pneumothorax
    boxes: [Pneumothorax]
    reads: [Pneumothorax]

- id: deep_sulcus
  name: Deep sulcus
  group: Pleura
  definition: An unusually deep, lucent costophrenic angle on a supine film.
  synonyms: [deep sulcus sign]
  position: [0.14, 0.84]
  focal: true
  reader_only: true
  urgency: 0.9
  links: {pneumothorax: 1}

- id: enlarged_heart
  name: Enlarged cardiac silhouette
  group: Heart and mediastinum
  definition: A heart wider than half the chest on a PA film, borderline cases included.
  synonyms: [cardiomegaly, enlarged heart, cardiac enlargement, heart enlarged, heart size enlarged, cardiac
      silhouette enlarged, large heart]
  position: [0.56, 0.62]
  region: heart
  defines: cardiomegaly
  links: {cardiomegaly: 1, edema: 1}
  rule:
    codes: [Cardiomegaly, Cardiac Shadow/enlarged]
    entailed_by: cardiomegaly
    boxes: [Cardiomegaly]
    reads: [Cardiomegaly]

- id: markedly_enlarged_heart
  name: Markedly enlarged heart
  group: Heart and mediastinum
  definition: Moderate or severe enlargement of the cardiac silhouette.
  synonyms: [severe cardiomegaly, moderate cardiomegaly, marked cardiomegaly, globular heart]
  position: [0.62, 0.63]
  region: heart
  parent: enlarged_heart
  links: {cardiomegaly: 1}
  rule:
    codes: [Cardiomegaly/moderate, Cardiomegaly/severe, Cardiac Shadow/enlarged/moderate, Cardiac
        Shadow/enlarged/severe]
    grade_of: cardiomegaly

- id: cardiothoracic_ratio
  name: Cardiothoracic ratio over 0.5
  group: Heart and mediastinum
  definition: The width of the heart over the inner width of the chest, measured on a frontal film. An AP film magnifies it.
  position: [0.54, 0.66]
  region: heart
  ratio_above: 0.5
  links: {cardiomegaly: 1}
  rule:
    codes: [Cardiomegaly, Cardiac Shadow/enlarged]
    tags: [Cardiomegaly]
    grade_of: cardiomegaly

- id: tortuous_aorta
  name: Tortuous aorta
  group: Heart and mediastinum
  definition: An unfolded or ectatic thoracic aorta.
  synonyms: [unfolded aorta, ectatic aorta, aorta tortuous, aortic tortuosity, tortuous thoracic aorta]
  position: [0.56, 0.38]
  region: mediastinum
  links: {}
  rule:
    codes: [Aorta/tortuous, 'Aorta, Thoracic/tortuous']

- id: aortic_calcification
  name: Aortic calcification
  group: Heart and mediastinum
  definition: Curvilinear calcium in the aortic wall.
  synonyms: [calcified aorta, atherosclerosis, atherosclerotic]
  position: [0.56, 0.3]
  region: mediastinum
  links: {}
  rule:
    codes: [Atherosclerosis, Calcinosis/aorta, 'Calcinosis/aorta, thoracic']

- id: wide_mediastinum
  name: Widened mediastinum
  group: Heart and mediastinum
  definition: A broad or bulging upper mediastinal contour.
  synonyms: [mediastinal widening, wide mediastinum, mediastinal mass]
  position: [0.5, 0.3]
  region: mediastinum
  links: {}
  rule:
    codes: [Mediastinum/prominent, Mediastinum/enlarged, Aortic Aneurysm]

- id: mediastinal_shift
  name: Mediastinal shift
  group: Heart and mediastinum
  definition: Trachea or heart displaced to one side.
  synonyms: [tracheal deviation, tracheal shift, deviated trachea]
  position: [0.5, 0.24]
  region: mediastinum
  links: {pneumothorax: 1, atelectasis: 1, effusion: 1}
  rule:
    codes: [Shift]

- id: hilar_enlargement
  name: Enlarged hilum
  group: Heart and mediastinum
  definition: A large or dense hilum, from nodes or arteries.
  synonyms: [hilar enlargement, hilar prominence, prominent hilum, lymphadenopathy, adenopathy, enlarged pulmonary
      arteries]
  position: [0.42, 0.42]
  region: hila
  focal: true
  links: {lung_lesion: 1}
  rule:
    codes: [Lung/hilum/prominent, Lung/hilum/enlarged, Pulmonary Artery, 'Hypertension, Pulmonary']

- id: calcified_nodes
  name: Calcified lymph nodes
  group: Heart and mediastinum
  definition: Dense calcium in a hilum or the mediastinum.
  synonyms: [calcified nodes, calcified hilar lymph nodes, calcified mediastinal lymph nodes]
  position: [0.44, 0.38]
  region: hila
  links: {}
  rule:
    codes: [Calcinosis/lymph nodes, Calcinosis/hilum, Calcinosis/mediastinum]

- id: pneumomediastinum
  name: Pneumomediastinum
  group: Heart and mediastinum
  definition: Streaks of air that outline the heart, the aorta or the trachea.
  synonyms: [mediastinal air, mediastinal emphysema]
  position: [0.52, 0.33]
  reader_only: true
  urgency: 0.9
  code: {scheme: SCT, value: '16838000', meaning: Pneumomediastinum}
  links: {pneumothorax: 1}

- id: herniated_viscus
  name: Stomach or bowel above the diaphragm
  group: Diaphragm
  definition: A retrocardiac mass, often with an air-fluid level.
  synonyms: [hernia, hiatal hernia, hiatus hernia]
  position: [0.53, 0.68]
  region: behind_heart
  defines: hernia
  links: {hernia: 1}
  rule:
    codes: ['Hernia, Hiatal', 'Hernia, Diaphragmatic']
    entailed_by: hernia

- id: flat_diaphragm
  name: Flattened diaphragm
  group: Diaphragm
  definition: Loss of the dome of both hemidiaphragms, best seen on the lateral.
  synonyms: [flat diaphragm, flattened hemidiaphragm, diaphragmatic flattening, flattening of the diaphragm]
  position: [0.7, 0.78]
  region: bases
  links: {emphysema: 1}
  rule:
    codes: [Diaphragm/flattened]

- id: raised_hemidiaphragm
  name: Raised hemidiaphragm
  group: Diaphragm
  definition: One dome clearly higher than expected.
  synonyms: [elevated hemidiaphragm, elevated diaphragm, hemidiaphragm elevation, hemidiaphragm elevated]
  position: [0.3, 0.7]
  region: bases
  focal: true
  links: {atelectasis: 1}
  rule:
    codes: [Diaphragm/elevated]

- id: eventration
  name: Diaphragmatic eventration
  group: Diaphragm
  definition: A smooth, focal bulge of a hemidiaphragm.
  synonyms: [eventration]
  position: [0.35, 0.72]
  region: bases
  links: {hernia: -1}
  rule:
    codes: [Diaphragmatic Eventration]

- id: free_air
  name: Free air under the diaphragm
  group: Diaphragm
  definition: A crescent of gas beneath a hemidiaphragm, outside the bowel.
  synonyms: [free air, free gas, pneumoperitoneum, free intraperitoneal air]
  position: [0.3, 0.76]
  reader_only: true
  urgency: 1.0
  links: {}
  rule:
    codes: [Pneumoperitoneum]

- id: cortical_break
  name: Cortical break or callus
  group: Bones and chest wall
  definition: A break, step or healing callus in a rib, clavicle, humerus or vertebra.
  synonyms: [fracture, fractured, broken rib, callus]
  position: [0.15, 0.38]
  region: chest
  defines: fracture
  links: {fracture: 1}
  rule:
    codes: ['Fractures, Bone']
    entailed_by: fracture
    boxes: [Fracture]
    reads: [Fracture]

- id: acute_fracture
  name: Acute fracture
  group: Bones and chest wall
  definition: A sharp break or step with no callus.
  synonyms: [recent fracture]
  position: [0.15, 0.44]
  parent: cortical_break
  reader_only: true
  urgency: 0.7
  links: {fracture: 1}
  rule:
    grade_of: fracture

- id: rib_deformity
  name: Rib or clavicle deformity
  group: Bones and chest wall
  definition: An irregular contour of a rib or clavicle.
  synonyms: [rib deformity, clavicle deformity]
  position: [0.85, 0.38]
  region: chest
  links: {fracture: 1}
  rule:
    codes: [Deformity/ribs, Deformity/clavicle]

- id: vertebral_wedging
  name: Vertebral height loss
  group: Bones and chest wall
  definition: A wedged or flattened vertebral body.
  synonyms: [wedging, wedge deformity, compression deformity]
  position: [0.5, 0.55]
  region: spine
  links: {fracture: 1}
  rule:
    codes: [Deformity/thoracic vertebrae, Deformity/lumbar vertebrae, Deformity/spine]

- id: spinal_degeneration
  name: Spinal degenerative change
  group: Bones and chest wall
  definition: Osteophytes or narrowed disc spaces.
  synonyms: [degenerative change, osteophyte, spondylosis]
  position: [0.5, 0.5]
  region: spine
  links: {}
  rule:
    codes: [Thoracic Vertebrae/degenerative, Spine/degenerative, Osteophyte, Spondylosis]

- id: scoliosis
  name: Scoliosis
  group: Bones and chest wall
  definition: Sideways curvature of the spine.
  synonyms: [dextroscoliosis, levoscoliosis, dextrocurvature, levocurvature]
  position: [0.5, 0.46]
  region: spine
  code: {scheme: SCT, value: '298382003', meaning: Scoliosis deformity of spine}
  links: {}
  rule:
    codes: [Scoliosis]

- id: kyphosis
  name: Kyphosis
  group: Bones and chest wall
  definition: Exaggerated forward curvature of the thoracic spine.
  synonyms: [kyphotic]
  position: [0.5, 0.4]
  region: spine
  code: {scheme: SCT, value: '414564002', meaning: Kyphosis deformity of spine}
  links: {}
  rule:
    codes: [Kyphosis]

- id: osteopenia
  name: Osteopenia
  group: Bones and chest wall
  definition: Lucent bones with thin cortices.
  synonyms: [osteopenic, demineralization, demineralized, osteoporosis]
  position: [0.5, 0.52]
  region: chest
  code: {scheme: SCT, value: '312894000', meaning: Osteopenia}
  links: {}
  rule:
    codes: ['Bone Diseases, Metabolic']

- id: subcutaneous_emphysema
  name: Subcutaneous emphysema
  group: Bones and chest wall
  definition: Streaks of air in the soft tissues of the chest wall or neck.
  synonyms: [surgical emphysema, subcutaneous air, subcutaneous gas]
  position: [0.07, 0.4]
  reader_only: true
  urgency: 0.7
  links: {pneumothorax: 1}
  rule:
    codes: [Subcutaneous Emphysema]

- id: line_or_tube
  name: Catheter or tube
  group: Devices
  definition: Any venous line, port, drain or tube. Its position is not assessed.
  synonyms: [catheter, picc, central line, chest tube, endotracheal tube, nasogastric tube]
  position: [0.42, 0.25]
  region: chest
  links: {}
  rule:
    codes: ['Catheters, Indwelling', 'Tube, Inserted']

- id: implanted_device
  name: Implanted device
  group: Devices
  definition: A pacemaker, valve, stent or other implant.
  synonyms: [pacemaker, defibrillator, prosthetic valve, stent]
  position: [0.75, 0.3]
  region: chest
  links: {}
  rule:
    codes: [Implanted Medical Device, Medical Device, Stents]

- id: surgical_clips
  name: Surgical clips or sutures
  group: Devices
  definition: Metal clips, staples or suture lines.
  synonyms: [clip, surgical clip, suture, staple]
  position: [0.48, 0.35]
  region: chest
  links: {}
  rule:
    codes: [Surgical Instruments, Sutures]

- id: sternotomy
  name: Sternotomy
  group: Devices
  definition: Wires that close the sternum.
  synonyms: [sternotomy wires, sternal wires, median sternotomy]
  position: [0.5, 0.42]
  reader_only: true
  links: {}
