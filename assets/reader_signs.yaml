# Signs that a reader can report although no model has them. They reach the report and its codes, and never the model.
# Model-labelled: no clinician has reviewed them. A catalogue's own sign of the same id takes precedence.
# The fields are those of docs/catalogue.md. `rule` is used only to measure how many of Open-i's codes can be held.
signs:
- {id: opacity, name: Opacity, group: Lung opacities, rule: {codes: [Opacity, Density]}}
- {id: bronchiectasis, name: Bronchiectasis, group: Interstitium and vessels, rule: {codes: [Bronchiectasis]}}
- {id: lung_resection, name: Lung resection, group: Lung volume, synonyms: [lobectomy, pneumonectomy]}
- {id: pericardial_effusion, name: Pericardial effusion, group: Heart and mediastinum, urgency: 0.7,
  rule: {codes: [Pericardial Effusion]}}
- {id: aortic_aneurysm, name: Aortic aneurysm, group: Heart and mediastinum, urgency: 0.7, synonyms: [aneurysm]}
- {id: aortic_dissection, name: Aortic dissection, group: Heart and mediastinum, urgency: 1.0, synonyms: [dissection]}
- {id: epicardial_fat, name: Epicardial fat, group: Heart and mediastinum, rule: {codes: [Epicardial Fat]}}
- {id: joint_degeneration, name: Shoulder arthritis, group: Bones and chest wall,
  synonyms: [shoulder degenerative change], rule: {codes: [Shoulder/degenerative, Arthritis/shoulder]}}
- {id: dislocation, name: Dislocation, group: Bones and chest wall, urgency: 0.6, rule: {codes: [Dislocations]}}
- {id: bone_lesion, name: Bone lesion, group: Bones and chest wall, urgency: 0.6, synonyms: [rib lesion, sclerosis],
  rule: {codes: [Sclerosis, Expansile Bone Lesions]}}
- {id: pectus, name: Pectus deformity, group: Bones and chest wall, rule: {codes: [Funnel Chest, Pectus Carinatum]}}
- {id: mastectomy, name: Mastectomy, group: Bones and chest wall, rule: {codes: [Mastectomy]}}
- {id: spinal_fusion, name: Spinal fusion, group: Devices, rule: {codes: [Spinal Fusion]}}
- {id: foreign_body, name: Foreign body, group: Devices, urgency: 0.5, rule: {codes: [Foreign Bodies]}}
