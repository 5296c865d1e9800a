from core.catalogue import Catalogue
from core.folders import ASSETS
from core.language.similar_words import find_similar_words
from core.model.text_encoder import DEFAULT_TEXT_ENCODER, load_sentence_encoder
from tests.support.needs import hub_model


def test_embeddings_add_related_words_but_never_opposites():
    report = "Torturous aorta. Bibasal opacity. Small, narrow, hypoexpanded."
    encode = load_sentence_encoder(hub_model(DEFAULT_TEXT_ENCODER))
    similar = find_similar_words(Catalogue.read(ASSETS / "catalogue.yaml"), [report], encode)
    assert similar == {"torturous": "tortuous", "bibasal": "bibasilar"}
