"""Encoders with random weights, small enough to make in a test."""

import json

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast, ViTConfig, ViTModel

SIZE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZE |= {"intermediate_size": 32}
WORDS = "the a was is very good fine great bad poor awful parcel bill late wrong 007 7 NA é"


def save_text_encoder(folder, seed=0):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS.split()]
    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(tokens)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
    torch.manual_seed(seed)
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=16, **SIZE)
    BertModel(config).save_pretrained(folder)
    return folder


def save_image_encoder(folder):
    torch.manual_seed(0)
    config = ViTConfig(image_size=16, patch_size=8, initializer_range=0.2, **SIZE)
    ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": 16}))
    return folder
