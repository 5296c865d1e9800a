# The words that hints and reports are read with. Model-labelled: no clinician has reviewed them.
# docs/hints.md describes each part. A word that is not here or in the catalogue stops its clause from setting a sign,
# so add a word only if it means the same wherever it stands.
#
# Commas part meanings, and | parts the ways to write one. The first way is the meaning's name.
# (a|b) is a choice and [a|b] an optional one; they do not nest. Case, plurals, hyphens and articles do not matter.

words:
  # What is seen. A statement has one finding, or one state of a site.
  finding: >
    irregularity, obscuration, retraction|tenting, curvature,
    opacity|streakiness|density|opacification|shadowing|shadow|haziness|haze, consolidation|consolidated|pneumonic
    consolidation, infiltrate|infiltration, air bronchogram, atelectasis|atelectases|atelectatic [change|opacity]|atx,
    collapse|collapsed, pneumonia|pna|infectious process|infection, bronchopneumonia, nodule, mass [lesion], lesion,
    granuloma|granulomata|histoplasmoma, granulomatous (disease|change|infection|process|calcification), scar [tissue]|cicatricial change|scarring|scarred,
    fibrosis|fibrotic [change|scarring], honeycombing, reticulation, interstitial [lung] disease|ild,
    interstitial (marking|pattern), bronchovascular marking, edema|oedema, kerley [b] [line]|septal line,
    peribronchial cuffing, bat wing [pattern|opacity|edema], congestion|congested|engorgement|engorged, cephalization|cephalisation|redistribution,
    upper lobe [blood|venous] diversion, crowding|crowded, emphysema|emphysematous [change|disease],
    copd|chronic obstructive [pulmonary|lung|airway] disease, bulla|bullae|bullous (disease|change), bleb,
    hyperinflation|air trapping|hyperinflated|hyperexpanded|hyperexpansion|hyperaerated|hyperaeration|overinflated|overinflation|
    overexpanded|(hyper|over) (inflated|inflation|expanded|expansion)|(increased|large|high) lung volume,
    hyperlucency|hyperlucent,
    hypoinflation|hypoinflated|underinflated|hypoventilation|hypoventilatory change|hypoventilated|low [lung] volume|(poor|shallow) (inspiration|inspiratory effort)|
    (decreased|diminished|reduced|small) lung volume|lung volume [is|are|remain] (low|decreased|diminished|reduced),
    volume loss|loss of volume, effusion|eff|effn|pleural fluid [collection]|fluid|hydrothorax, hemothorax|haemothorax,
    empyema, meniscus, blunting|blunted, thickening|thickened, plaque, cap|capping,
    pneumothorax|pneumothoraces|ptx|pnx|pleural air [collection], pleural line,
    hydropneumothorax|hemopneumothorax|haemopneumothorax|hydro pneumothorax, cardiomegaly|cmg,
    atherosclerosis|atherosclerotic [calcification|change|disease], aneurysm, shift|shifted|deviation|deviated,
    lymphadenopathy|adenopathy, hernia, eventration, fracture|fractured|fx|broken|fracture deformity, callus,
    deformity, wedging|wedge [compression] deformity|compression deformity|height loss|loss of height,
    degeneration|degenerative [disc|joint|endplate] [change|disease|spurring]|djd|ddd|arthritis|arthritic [change]|osteoarthritis|dish, osteophyte|spurring, spondylosis,
    scoliosis|scoliotic|(dextro|levo) scoliosis|dextroscoliosis|levoscoliosis|dextrocurvature|levocurvature|(dextro|levo) curvature|(s shaped|scoliotic) curvature,
    kyphosis|kyphotic, osteopenia|osteopenic|demineralization|demineralized|osteoporosis, cavitation|cavity,
    white out|whiteout, deep sulcus [sign], (subcutaneous|surgical|subcut|soft tissue|chest wall) (emphysema|air|gas),
    pneumomediastinum|mediastinal (emphysema|air|gas),
    free air|pneumoperitoneum|free (gas|intraperitoneal air|subdiaphragmatic air)|(subdiaphragmatic|intraperitoneal) [free]
    (air|gas)|[free] (air|gas) (under|below|beneath) (diaphragm|hemidiaphragm),
    sternotomy|[median|midline] sternotomy [wire|change]|sternal wire, cabg,
    tube|drain|tubing|gastrostomy tube|[vp|ventriculoperitoneal] shunt [catheter|tubing], catheter|line and tube,
    endotracheal tube|ett|et tube, tracheostomy tube|tracheostomy|trach tube,
    enteric tube|ngt|ogt|(ng|og|nasogastric|orogastric|feeding|dobhoff|nasoenteric|esophagogastric) tube,
    chest tube|thoracostomy tube|(chest|pleural|intercostal|pigtail) drain|(pigtail|pleural) catheter,
    central line|cvc|cvl|[ij|internal jugular|jugular|subclavian] (central venous|venous) (line|catheter)|
    (ij|internal jugular|jugular|subclavian) central (line|catheter)|central catheter|
    (ij|internal jugular|jugular|subclavian|hickman) (line|catheter),
    picc [line|catheter], port|chest port|port catheter|portacath|port a cath|mediport,
    dialysis catheter|[ij|internal jugular|jugular|subclavian] (dialysis|hemodialysis) (line|catheter),
    pulmonary artery catheter|swan ganz [catheter],
    pacemaker [lead|generator]|ppm|pacer, defibrillator|aicd|icd, implant|implanted device|prosthesis|breast implant|
    (closure|occluder) device|stimulator,
    prosthetic valve|prosthetic (aortic|mitral|heart) valve|mechanical [aortic|mitral|heart] valve|[aortic|mitral]
    valve (replacement|prosthesis), stent|coronary [artery] stent, clip|[surgical|cholecystectomy] (clip|staple|suture)|suture line,
    fusion [hardware|procedure]|fixation [hardware], mastectomy, dissection, sclerosis|sclerotic [lesion|focus],
    epicardial fat [pad]|(pericardial|cardiophrenic) fat [pad], resection|wedge resection,
    heart failure|chf|ccf|congestive [heart|cardiac] failure|cardiac failure|lvf|(fluid|volume) overload,
    pericardial (effusion|fluid), mass effect, cystic fibrosis, bronchiectasis, tuberculosis|tb, metastasis|metastases,
    malignancy|cancer|carcinoma|neoplasm|tumor|tumour, aspiration, contusion, hypertension, lucency,
    pneumonitis, ards, sarcoidosis, metastatic disease, dislocation, pectus [excavatum|carinatum] [deformity],
    lobectomy, pneumonectomy, foreign body|bullet [fragment]|shrapnel,
    surgery|(postoperative|postsurgical|postop) change|thoracotomy|cholecystectomy|biopsy|thoracentesis|trauma|[chest] (tube|drain|line) removal|removal of [chest] (tube|drain|line)
  vague: >
    abnormality|pathology, disease|process, finding, change, tension|under tension, loculation, displacement,
    aeration|inflated, radiation|treatment|therapy|postradiation|injury|inflammation, technical factor|rotation|rotated|limited,
    study|film|exam|examination|radiograph|x ray|xray|cxr
  state: >
    enlarged|enlargement, prominent|prominence, widened|wide|widening, globular, calcified|calcification|calcific,
    tortuous|tortuosity|dilated|torturous|unfolded|unfolding|ectatic|ectasia, flattened|flat|flattening,
    elevated|elevation|raised, opaque|opacified, patchy, streaky|linear|bandlike|band like|strandy, nodular, rounded|round,
    hazy|ill defined, ground glass|groundglass, reticular|reticulonodular, cavitating|cavitary
  site: >
    chest|thorax|thoracic|intrathoracic|cardiopulmonary|cardio pulmonary, lung [field|parenchyma]|pleuroparenchymal|pulmonary|pulm|parenchymal, lobe,
    lung volume, lingula|lingular, hemithorax, hilum|hila|hilar|perihilar|parahilar|suprahilar|infrahilar, retrocardiac|behind heart,
    vessel|vascular [marking]|vasculature|vascularity|venous|bronchovascular, pulmonary artery,
    angle|(costophrenic|cp) [angle|sulcus|sulci|recess|recesses]|cpa|sulcus|sulci|recess, fissure|fissural,
    pleura|pleural [space|surface]|pl, heart [shadow]|cardiac [shadow], mediastinum|mediastinal|paratracheal,
    trachea|tracheal, node|lymph [node], aorta|aortic [arch|knob|knuckle|vascular]|(ascending|descending) [thoracic] aorta,
    diaphragm|hemidiaphragm|diaphragmatic, hiatus|hiatal, bone|(bony|osseous|osseus|skeletal) [structure|thorax], rib,
    clavicle|clavicular, humerus|humeral, sternum|sternal, scapula|scapular,
    spine|spinal|vertebra|vertebrae|vertebral [body]|endplate|t spine|thoracolumbar|midthoracic,
    cervical [spine]|c spine, lumbar [spine]|l spine,
    superior vena cava|svc, cavoatrial junction|(caval atrial|atriocaval) junction, right atrium, right ventricle,
    brachiocephalic vein|innominate vein, subclavian vein, jugular vein|internal jugular vein, azygos vein, carina,
    right main bronchus|(right|r) (main|mainstem|main stem) [bronchus]|bronchus intermedius,
    left main bronchus|(left|l) (main|mainstem|main stem) [bronchus],
    esophagus|oesophagus|(gastroesophageal|ge) junction, stomach|gastric (body|fundus|antrum), duodenum|jejunum,
    abdomen|abdominal|upper quadrant, chest wall|soft tissue|neck|axilla,
    breast, shoulder|(acromioclavicular|glenohumeral|ac) [joint],
    disc|disc space|airway|colon|bowel|gallbladder|thyroid|skin|joint|knee|hip|leg|ankle|pericardial|cerebral|inguinal|umbilical|wire|lead

  # Modifiers. All but `stable` and `plain` narrow a denial, so that it leaves the rest of the sign open.
  side: left|l|lt|left (sided|side)|leftward, right|r|rt|right (sided|side)|rightward, bilateral|bilaterally|bilat|b/l|both [side]|
    (right|r) (greater than|more than|worse than|>) [on] (left|l)|(left|l) (greater than|more than|worse than|>) [on] (right|r)
  size: >
    small [sized|volume]|tiny|trace|minimal|mild|slight|borderline|subcentimeter, moderate [sized|size]|mod,
    large [sized|volume]|big|huge|massive|severe|marked
  degree: mildly|slightly|minimally, moderately, markedly|severely|massively
  place: >
    base|basal|basilar|lower, middle|mid, upper, apex|apical|apices,
    lateral|laterally|medial|medially|anterior|anteriorly|posterior|posteriorly|superior|inferior|central|centrally|
    peripheral|subpleural|subpulmonic|posterolateral|anterolateral|inferiorly|superiorly|periphery|retrosternal|substernal|cardiophrenic [angle]|paraspinal|distal|proximal|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth,
    frontal|pa|ap|supine
  kind: >
    airspace|air space|alveolar|consolidative, interstitial|interstitium, lobar, acute,
    significant|significantly|substantial|sizable|sizeable, displaced, suspicious, abnormal, confluent, active,
    other|additional|further
  quality: >
    multiple|numerous|several|few|couple [of]|innumerable|two|three|four|five|multilevel, scattered, multifocal, compression,
    chronic|longstanding, tip, malpositioned|malposition|misplaced|(too|abnormally) (low|high|deep)|coiled|kinked,
    subacute|centrilobular|paraseptal|panlobular|recurrent|evolving|scant|horizontal|oblique|obstructive|postobstructive|
    of (uncertain|indeterminate|unknown) (age|acuity|chronicity)|hyperdense|indistinct|morgagni|bochdalek|paraesophageal|
    covid [19|- 19]|viral|postsurgical|postoperative|posttraumatic|corticated|congenital|multilobar|pathologic|atypical|inflammatory|infectious|postinflammatory|focal area|mixed|oval|densely|heavily|radiopaque|radiodense|metallic|largest|bridging|flowing|senescent|diffuse|diffusely|extensive|widespread|dense|subtle|faint|vague|early|coarse|irregular|spiculated|
    lobulated|single|solitary|loculated|layering|segmental|subsegmental|discoid|platelike|plate like|dependent|passive|
    compressive|bullous|noncalcified|non calcified|uncalcified|nondisplaced|non displaced|undisplaced|healing|well defined|
    circumscribed|exaggerated|asymmetric|symmetric|complete|total|partial|only|some|somewhat|very|benign|sliding|
    tunneled|dual (lumen|chamber)|position|placement|insertion|nearly|almost|mostly|largely|partially|partly|
    most (prominent|notable|notably|pronounced|severe)|particularly|especially|greatest|nonspecific|thin|advanced|masslike|mass like|marginal|comminuted|coarsened|dominant|
    segment|rest of|remainder of|remaining|wedge shaped|curvilinear|relatively|otherwise|elsewhere|predominantly|age indeterminate|
    (from|to) (prior|previous) [study|exam|examination|film|radiograph]
  old: old|healed|remote
  trend: >
    new|newly|[new] onset [of]|[interval] development of|developing|developed, increased|increase|increasing|grown|larger|bigger|enlarging|worse|worsening|
    worsened|progression|progressed|greater, decreased|decrease|decreasing|smaller|improved|improving|improvement|reduced
  stable: >
    residual|continued|ongoing|redemonstration [of],
    stable|unchanged|similar|persistent|persisting|
    (no|without) [significant|appreciable] [interval] (change|improvement) (in|of)|
    (no|without) (significant|interval|significant interval|appreciable) change|no change|
    not [significantly] (changed|improved)|not [yet|fully|completely|entirely] (resolved|cleared)|unresolved,
    resolving|clearing|(nearly|almost|mostly|largely|partially|partly|incompletely) [completely] (resolved|cleared)|
    (partial|incomplete|near complete) (resolution|clearing) of
  plain: >
    also|again|still|now|today|currently|specifically|additionally|overall|grossly|essentially|completely|entirely|fully|
    definite|definitely|obvious|overt|frank|gross|appreciable|discrete|focal|focally|visualized|underlying|associated|
    adjacent|accompanying|superimposed|interval|zone|region|area|field|aspect|size|in size|silhouette|contour|configuration|caliber|
    width|appearance|appearing|structure|view|measuring|measure|in diameter|evidence of|radiographic|radiographically|
    for (size|appearance|contour|age|technique)|approximately|approx|approx.|about|in thickness|level|focus of|pattern|
    most|more|primarily|relative|background [of]|combination [of]|feature|location|diameter|thickness|maximal|maximum|dimension|foci [of]|
    typical|expected|well|up|in part|at least|one third|whose|patient|patient's|as before|frontal and lateral|
    (pa|ap) and lateral|(two|2) view|obtained|performed|submitted|portable|upright|
    on [further|second] (review|look)|in (fact|retrospect)|actually|no doubt|than before|dr|dr.|either|obviously|definitively|better|corresponding|included|shape|consist of|available|for review|notable for|
    (to|from|with) comparison [study|exam]|given patient's history|(incompletely|partly|partially) (evaluated|imaged|visualized)|
    incidental|incidentally|note|presence of|located|distribution|portion of|element of|degree of|component of|its|appropriate|appropriately|satisfactory|good|
    (for|given) [patient's|patient] age|(seen|best seen) on lateral [view|projection]|projection|image|material|formation|sequela of|sequelae of|note is made of|as (described|above|described above)|
    radiographic evidence of|evidence for|amount of|on either side|that|which|there|this|these|it|been|as well|
    (since|than|relative to) (prior|previous) [study|exam|examination|film|radiograph]|
    (compared|when compared|as compared|in comparison) (to|with) (prior|previous) [study|exam|examination|film|radiograph]
  # What follows the second kind is a landmark, and not the finding's own site.
  preposition: >
    in|at|of|on|within|to|into|along|through|throughout|involving|(projecting|projected) (in|at)|from,
    overlying|over|(projecting|projected) over|near|above|below|around|behind|beneath|between|adjacent to|to level of

  # Verbs
  verb: >
    is|has|appear|appear to be|look|show|demonstrate|reveal|project|overlie|overlies|has become|lie|contain, are|have,
    terminate|terminating|course|coursing|end|ending|extend|extending|enter
  seen: seen|noted|noticed|identified|visible|evident|demonstrated|appreciated|detected|found|present|persist|remain|redemonstrated|in place|in situ
  exists: there (is|are|remain|has been|have been)|there's|(i|we) see|this is|it is|it's|that's

  # Cues
  denial: >
    no, without|w/o|with no|zero|neither|(free|clear) of [any]|(negative|neg|neg.|-ve) for|(absence|lack) of|
    (no|without) [radiographic|definite|convincing|typical] (evidence|sign|finding) (of|for|to suggest|suggestive of|suggesting)|
    nothing to suggest|no e/o|without any|(is|are) not any|[i|we] do not see [any]|[i|we] don't see [any]
  negation: not|no longer
  absent: absent|none|nil|negative|neg|-ve|ruled out|excluded|false positive,
    resolved|(has|have) been removed|interval removal of|gone|cleared|disappeared|    [complete] (resolution|clearing) of
  answer_no: n|free|false|0
  answer_yes: y|yes|true|positive [for]|+ve|confirmed
  normal: >
    normal|unremarkable|wnl|nl|nad|maintained|within normal limit|within limit of normal|normal limit|normal in (size|caliber)|normal sized,
    clear, midline, sharp, intact
  maybe: >
    rule out|r/o|any|exclude|to exclude|risk of|(evaluate|evaluation|eval|assess|check|look|screen) for,
    possible|poss.|poss|prob.|prob|susp.|query|question [of]|questionable|suspect|
    (may|might|could) [also] (be|represent|reflect|indicate)|(may|might|could) be (due|secondary|related) to|
    (may|might|could) be (compatible|consistent) with|concern is for|concerning finding for|suggest|suggesting|(suggestive|suggestion|suspicion|possibility) of|
    (concerning|concern|suspicious|worrisome) for|consider|favor|favour|favoring|favouring|most suggestive of|presumed|apparent|
    (likely|probably|possibly|most likely) (represent|representing|reflect|reflecting|due to|secondary to)|
    (correlate|correlate clinically) for|(considerations|consideration) include|
    (cannot|can't|can not) (exclude|rule out)|differential [diagnosis] [include]|ddx
  doubt: >
    likely|most likely|probable|probably|possibly|maybe|perhaps|presumably|worrisome|difficult to [entirely] exclude|may|might|could|suspected|suggested|favored|favoured|
    equivocal|uncertain|unclear|unsure|not sure|indeterminate|cannot|can't|can not|can be|
    (not|cannot|can't|can not) [be|been] [entirely|completely] [be] (excluded|ruled out)|is possible|not well|
    (to|must) be (excluded|ruled out),
    cannot be assessed|(cannot|can't|can not) be (evaluated|judged)|not (assessable|assessed|evaluable)|obscured
  unlikely: >
    unlikely|less likely|[i] (don't|do not) think|(cannot|can't) see|(cannot|can't) be seen|doubt|doubtful|rather than|instead of|mimic|mimicking|simulating|remove|removed|removal|delete|
    ignore|disregard|disagree|wrong|incorrect|mistake|error|overcall|overcalled|artifact|artefact|artifactual|
    skin fold|skinfold|nipple [shadow]|summation|fat pad|spurious|evacuated|evacuation|retract|retracted|withdrawn|
    erroneous|erroneously|in error
  history: >
    history|history of|hx [of]|hx.|h/o|pmh|known|family,
    prior|s/p|status post|post|previous|recent|former|previously (seen|noted|described|identified|demonstrated)
  # These two speak for their whole sentence.
  past: >
    was|were|had|previously|before|earlier|yesterday|ago|formerly|last (year|month|week|time)|mother|father|sister|brother|
    (on|in) (prior|previous|earlier|old|last|comparison) (film|study|exam|examination|radiograph|x ray|image)|
    on (prior|previous)|ct
  # Who was told. Names and times may follow it.
  told: discussed with|(communicated|telephoned|phoned|called|conveyed) (to|with)
  condition: if|whether|unless|until|should|would|will|recommend|recommended|follow up|followup|please

  # Links
  and: and|&|plus|as well as
  or: or [any]|nor [any]|and/or|to suggest
  with: with|w/|[most] (consistent|compatible|in keeping) with|along with|superimposed on|given|due|(accentuated|caused|accompanied|evidenced) by|compatible|containing|relate to|c/w|representing|represent|reflecting|reflect|indicating|(due|secondary|related) to|causing
  but: but|however|although|though|whereas|while
  except: except [for]|(apart|aside) from|other than|besides|save for

  # Headings. What stands under `other_heading` is not about this film.
  heading: finding|impression|correction|addendum|conclusion|findings and impression|report|result|opinion|summary|line and tube|tube and line|device
  other_heading: >
    indication|clinical (indication|history|information|detail|question)|history|hx|pmh|reason for (exam|examination|study)|
    reason|comparison|technique|exam|examination|recommendation|plan|question|differential [diagnosis]|ddx

shorthand:
  rul: right upper lobe
  rml: right middle lobe
  rll: right lower lobe
  lul: left upper lobe
  lll: left lower lobe
  ruz: right upper zone
  rmz: right middle zone
  rlz: right lower zone
  luz: left upper zone
  lmz: left middle zone
  llz: left lower zone
  under right: below right
  under left: below left
  under both: below both
  (upper|middle|lower) lobe bronchus: tip lung
  midlung: middle lung
  bibasilar|bibasal: bilateral base
  biapical: bilateral apex
  bihilar: bilateral hilum
  cardiomediastinal|cardio mediastinal|cardiomediastinum: heart mediastinum
  (large|big) heart: enlarged heart
  heart [is] (large|big): heart is enlarged
  pleural and pericardial effusion: effusion and pericardial effusion
  pleural or pericardial effusion: effusion or pericardial effusion
  ggo: ground glass opacity
  top normal|upper normal|upper limit [of] normal|high normal|(top|upper) normal limit: nearly normal
  expanded|well (expanded|inflated|aerated)|normally (inflated|expanded|aerated): residual
  otherwise (normal|unremarkable): otherwise normal findings
  otherwise clear of: otherwise without
  otherwise clear: otherwise clear findings
  vs|vs.|versus: or possibly
  after|following: with status post
  isn't|hasn't: is not
  aren't|haven't: are not
  (does|do) not appear [to be]: is not

# Which sites lie in which region. A site that is not listed lies in none.
regions:
  lung: [lung, lobe, lingula, hemithorax, hilum, retrocardiac, vessel, angle, fissure]
  bone: [bone, rib, clavicle, humerus, sternum, scapula, spine, cervical, lumbar]
  spine: [spine, cervical, lumbar]
  tips: [superior vena cava, cavoatrial junction, right atrium, right ventricle, pulmonary artery, brachiocephalic vein,
    subclavian vein, jugular vein, azygos vein, trachea, carina, right main bronchus, left main bronchus, esophagus, stomach,
    duodenum, chest wall, diaphragm, abdomen, heart]

# More wording for a sign, under its id.
#   names     the whole sign, so that a denial sets it absent
#   kinds     one kind of it: seeing this sets the sign, and denying it leaves the other kinds open
#   sites     the sites and regions where it can lie, besides those in its wording (default: lung)
#   lasting   it is still there when it is old or in the history
#   over_mm   a measured parent is this grade when it is larger
signs:
  atelectatic_opacity: {names: atelectasis, kinds: collapse|lobar (collapse|atelectasis)|collapsed lobe}
  lobar_collapse: {names: lobar collapse|lobar atelectasis|lobe collapse, kinds: lingular collapse}
  airspace_opacity: {names: consolidation|airspace (consolidation|opacity|disease), kinds: air bronchogram|cavitating consolidation}
  infective_pattern: {names: pneumonia|acute pneumonia, kinds: bronchopneumonia|lobar opacity|cavitating pneumonia}
  ill_defined_infiltrate: {names: infiltrate|(acute|airspace) infiltrate, kinds: 'ground glass [opacity]|hazy opacity'}
  basal_opacity: {names: basal opacity, kinds: bibasilar opacity}
  mid_zone_opacity: {names: mid zone opacity, kinds: lingular opacity|middle lobe opacity}
  upper_zone_opacity: {names: upper zone opacity, kinds: apical opacity}
  nodule_or_mass: {names: '[pulmonary] nodule|suspicious nodule', kinds: cavitating (lesion|nodule)}
  large_mass: {names: mass, kinds: cavitating mass, over_mm: 30}
  multiple_nodules: {names: multiple nodules, kinds: (scattered|bilateral) nodules|(multiple|bilateral) masses}
  calcified_granuloma: {names: calcified granuloma, kinds: 'calcified [pulmonary] nodule|lung calcification', lasting: true}
  scar_lines: {names: scarring, kinds: honeycombing, sites: [lung, pleura], lasting: true}
  apical_scarring: {names: apical scarring|upper (scarring|fibrosis), kinds: apical fibrosis|biapical scarring, sites: [lung, pleura], lasting: true}
  interstitial_markings: {names: interstitial markings|prominent interstitial markings|prominent interstitium}
  edema_pattern: {names: edema, kinds: kerley lines|peribronchial cuffing|bat wing}
  vascular_congestion:
    names: congestion|vascular congestion
    kinds: cephalization|upper lobe diversion|vascular redistribution|heart failure
  bronchovascular_crowding: {names: bronchovascular crowding|crowded bronchovascular markings}
  hyperlucency: {names: hyperlucency, kinds: bulla|bleb}
  pleural_fluid: {names: effusion, kinds: meniscus|hemothorax|empyema|hydropneumothorax, sites: [pleura, lung]}
  large_fluid_level: {names: (large|moderate) effusion, sites: [pleura, lung]}
  blunted_angle: {names: blunted angle, sites: [pleura, lung]}
  pleural_band: {names: pleural thickening, kinds: pleural plaque|fissure thickening, sites: [pleura, lung], lasting: true}
  apical_cap: {names: 'apical [pleural] cap|apical pleural thickening', sites: [pleura, lung], lasting: true}
  pleural_line: {names: pneumothorax, kinds: hydropneumothorax, sites: [pleura, lung]}
  enlarged_heart: {names: cardiomegaly|enlarged heart, sites: [heart]}
  markedly_enlarged_heart: {names: (severe|moderate) (cardiomegaly|enlarged heart), kinds: globular heart, sites: [heart]}
  tortuous_aorta: {names: tortuous aorta, sites: [aorta]}
  aortic_calcification: {names: aortic calcification, sites: [aorta, vessel]}
  wide_mediastinum: {names: widened mediastinum, kinds: mediastinal mass|(enlarged|prominent) mediastinum, sites: []}
  mediastinal_shift: {names: mediastinal shift|tracheal shift, sites: [heart, mediastinum, trachea]}
  hilar_enlargement:
    names: enlarged hilum
    kinds: '[hilar] lymphadenopathy|enlarged hilar nodes|(enlarged|prominent) pulmonary artery'
  calcified_nodes: {names: calcified lymph nodes, kinds: (hilar|mediastinal) calcification, sites: [hilum, mediastinum], lasting: true}
  herniated_viscus: {names: hiatal hernia, sites: [hiatus, diaphragm, retrocardiac]}
  flat_diaphragm: {names: flattened diaphragm, sites: []}
  raised_hemidiaphragm: {names: elevated hemidiaphragm, sites: []}
  eventration: {names: eventration, sites: [diaphragm]}
  cortical_break: {names: fracture, kinds: callus|(rib|compression) fracture, sites: [bone], lasting: true}
  acute_fracture: {names: acute fracture, kinds: acute rib fracture, sites: [bone]}
  rib_deformity: {names: rib deformity, kinds: clavicle deformity, sites: [rib, clavicle], lasting: true}
  vertebral_wedging: {names: wedging, kinds: compression fracture|vertebral (collapse|deformity), sites: [spine], lasting: true}
  spinal_degeneration: {names: degenerative change, kinds: osteophyte, sites: [spine], lasting: true}
  scoliosis: {names: scoliosis, sites: [spine]}
  kyphosis: {names: kyphosis, sites: [spine]}
  osteopenia: {names: osteopenia, sites: [bone]}
  line_or_tube:
    names: catheter
    kinds: (endotracheal|tracheostomy|enteric|chest) tube|tube|central line|picc|port|(dialysis|pulmonary artery) catheter
    sites: [lung, pleura, tips]
  implanted_device: {names: implant, kinds: pacemaker|defibrillator|prosthetic valve|stent, sites: [lung, heart, aorta, chest wall, tips, abdomen]}
  surgical_clips: {names: clip, sites: [lung, mediastinum, abdomen, chest wall, breast, shoulder]}
  cavitation: {names: cavitation|cavitating lesion, kinds: cavitating (nodule|mass|consolidation|pneumonia|opacity)}
  opaque_hemithorax: {names: '[hemithorax] white out|opaque hemithorax'}
  deep_sulcus: {names: deep sulcus}
  subcutaneous_emphysema: {names: subcutaneous emphysema, sites: [chest wall]}
  pneumomediastinum: {names: pneumomediastinum}
  free_air: {names: free air, sites: [diaphragm, abdomen]}
  sternotomy: {names: sternotomy, kinds: cabg, lasting: true}
  # Those of reader_signs.yaml.
  lung_resection: {names: resection, lasting: true}
  aortic_aneurysm: {names: aneurysm, sites: [aorta]}
  aortic_dissection: {names: dissection, sites: [aorta]}
  epicardial_fat: {names: epicardial fat, sites: [heart, lung]}
  joint_degeneration: {names: shoulder arthritis, sites: [shoulder]}
  dislocation: {names: dislocation, sites: [bone, shoulder], lasting: true}
  bone_lesion: {names: bone lesion, kinds: (rib|clavicle|humeral|sternal|scapular|spinal|cervical|lumbar) lesion, sites: [bone]}
  mastectomy: {names: mastectomy, lasting: true}
  spinal_fusion: {names: fusion, sites: [spine], lasting: true}
  foreign_body: {names: foreign body, sites: [lung, mediastinum, abdomen, chest wall, breast, shoulder]}

# What a normal statement rules out. "Clear lungs" says nothing of scars, granulomas or the pleura.
normals:
  (clear|normal) lungs: &lungs
    [airspace_opacity, infective_pattern, ill_defined_infiltrate, atelectatic_opacity, edema_pattern, nodule_or_mass,
     basal_opacity, mid_zone_opacity, upper_zone_opacity, perihilar_opacity, retrocardiac_opacity, patchy_opacity]
  clear chest: *lungs
  clear bases: [basal_opacity]
  normal lung volumes: [hyperinflation, low_lung_volumes]
  normal heart: [enlarged_heart]
  normal mediastinum: [wide_mediastinum]
  midline (trachea|mediastinum): [mediastinal_shift]
  normal hilum: [hilar_enlargement]
  normal vessels: [vascular_congestion]
  normal aorta: [tortuous_aorta]
  (normal|clear) pleura: [pleural_fluid, pleural_line]
  (sharp|clear|normal) angles: [blunted_angle]
  normal diaphragm: [flat_diaphragm, raised_hemidiaphragm]
  (normal|intact) bones: [acute_fracture]
  normal (chest|study):
    [airspace_opacity, infective_pattern, ill_defined_infiltrate, atelectatic_opacity, edema_pattern, nodule_or_mass,
     pleural_fluid, pleural_line, enlarged_heart, vascular_congestion]

# Signs that often go with a condition, but that a film need not show. They are only ever suggested.
conditions:
  heart failure: [enlarged_heart, vascular_congestion, edema_pattern]
  tension pneumothorax: [mediastinal_shift]
  calcified nodule: [nodule_or_mass]
