# The normal report, by organ. Model-written, and not reviewed by a clinician.
# A site changes it by putting its own copy, under this name, in the data folder. docs/reading.md describes each field.
# A normal line is read like any typed sentence, and gives way to a finding that it denies.
organs:
- name: Lines and tubes
  groups: [Devices]
- name: Lungs
  groups: [Lung opacities, Lung nodules, Interstitium and vessels, Lung volume]
  normal:
  - text: The lungs are clear.
    unless: [opacity, streaky_opacity, opaque_hemithorax, rounded_density, cavitation, calcified_granuloma, scar_lines,
      interstitial_markings, large_fluid_level]
- name: Pleura
  groups: [Pleura]
  normal:
  - {text: No pleural effusion., unless: [blunted_angle, opaque_hemithorax]}
  - {text: No pneumothorax., unless: [deep_sulcus, subcutaneous_emphysema, pneumomediastinum]}
- name: Heart and mediastinum
  groups: [Heart and mediastinum]
  normal:
  - {text: Heart size is normal., unless: [opaque_hemithorax, large_fluid_level, lobar_collapse, pericardial_effusion]}
  - text: The mediastinal contours are normal.
    unless: [opaque_hemithorax, mediastinal_shift, hilar_enlargement, pneumomediastinum, tortuous_aorta, aortic_aneurysm,
      aortic_dissection, herniated_viscus, pleural_line]
- name: Diaphragm
  groups: [Diaphragm]
- name: Bones and chest wall
  groups: [Bones and chest wall]
  normal:
  - {text: No acute fracture., unless: [cortical_break, vertebral_wedging]}

normal_impression: Normal chest radiograph.
# For a picture that is not a chest.
other_findings: No abnormality is seen.
other_impression: Normal study.

# Offered to every reader, beside their own.
macros:
  nad: No acute disease.
  ct: Chest CT is recommended.
  followup: A follow-up radiograph in 6 to 8 weeks is recommended.
