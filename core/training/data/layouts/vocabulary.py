"""The chest diagnosis ids, and the Open-i codes that each one stands for."""

OPENI_CODES = {
    "atelectasis": ("Pulmonary Atelectasis",),
    "cardiomegaly": ("Cardiomegaly", "Cardiac Shadow/enlarged"),
    "consolidation": ("Consolidation", "Airspace Disease"),
    "edema": ("Pulmonary Edema",),
    "effusion": ("Pleural Effusion", "Hydropneumothorax", "Hemopneumothorax"),
    "emphysema": ("Emphysema", "Pulmonary Emphysema", "Bullous Emphysema", "Pulmonary Disease, Chronic Obstructive"),
    "fibrosis": ("Cicatrix", "Pulmonary Fibrosis", "Lung Diseases, Interstitial", "Fibrosis"),
    "fracture": ("Fractures, Bone",),
    "hernia": ("Hernia, Hiatal", "Hernia, Diaphragmatic"),
    "lung_lesion": ("Nodule", "Mass"),
    "pleural_thickening": ("Thickening/pleura",),
    "pneumonia": ("Pneumonia",),
    "pneumothorax": ("Pneumothorax", "Hydropneumothorax", "Hemopneumothorax"),
}
