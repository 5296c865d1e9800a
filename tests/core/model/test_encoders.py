import json
import shutil

import open_clip
import torch
from safetensors.torch import save_file
from transformers import BertConfig

from core.model.encoders import load_encoder


def test_an_encoder_shaped_like_biomedclip_reads_without_its_text_towers_source(tmp_path):
    text, folder = tmp_path / "text", tmp_path / "encoder"
    BertConfig(vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1).save_pretrained(text)
    settings = {
        "embed_dim": 16,
        "vision_cfg": {"timm_model_name": "test_vit", "timm_pool": "", "timm_proj": "linear", "image_size": 160},
        "text_cfg": {
            "hf_model_name": str(text),
            "hf_proj_type": "mlp",
            "hf_pooler_type": "cls_last_hidden_state_pooler",
        },
    }
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": settings}))
    fresh = open_clip.create_model(f"local-dir:{folder}", load_weights=False, pretrained_text=False)
    save_file(fresh.state_dict(), folder / "open_clip_model.safetensors")
    pixels = torch.rand(1, 3, 160, 160)
    whole = load_encoder("open_clip", str(folder))(pixels)
    shutil.rmtree(text)
    torch.testing.assert_close(load_encoder("open_clip", str(folder), for_reading=True)(pixels), whole)
