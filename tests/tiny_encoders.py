"""Encoders with random weights, small enough to make in a test."""

import json
import shutil

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast, ViTConfig, ViTModel

SIZE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZE |= {"intermediate_size": 32}
WORDS = "the a was is very good fine great bad poor awful parcel bill late wrong 007 7 NA é"


def save_text_encoder(folder, seed=0, layers=1):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS.split()]
    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(tokens)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
    torch.manual_seed(seed)
    size = SIZE | {"num_hidden_layers": layers}
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=16, **size)
    BertModel(config).save_pretrained(folder)
    return folder


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def with_modules(source, folder, pooling="max", last="Normalize", include_prompt=True):
    """A copy with a prompt, a pooling and a dense layer, as sentence-transformers saves them."""
    shutil.copytree(source, folder)
    prompts = {"prompts": {"query": "the bill ", "document": "a parcel "}}
    write_json(folder / "config_sentence_transformers.json", prompts)
    flag = f"pooling_mode_{pooling}" + {"cls": "_token", "max": "_tokens"}.get(pooling, "")
    write_json(folder / "1_Pooling/config.json", {flag: True, "include_prompt": include_prompt})
    write_json(folder / "2_Dense/config.json", {"activation_function": "torch.nn.Tanh"})
    torch.manual_seed(0)
    weights = {"linear.weight": torch.randn(24, 32) / 8, "linear.bias": torch.randn(24) / 8}
    save_file(weights, folder / "2_Dense/model.safetensors")
    modules = [
        {"path": f"{at}_{kind}" * bool(at), "type": f"sentence_transformers.models.{kind}"}
        for at, kind in enumerate(["Transformer", "Pooling", "Dense", last])
    ]
    write_json(folder / "modules.json", modules)
    return folder


def as_published_onnx(source, folder):
    """A copy whose only weights are a graph of an old opset. A token's state is a table's row."""
    import onnx.parser

    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    write_json(folder / "config.json", {"model_type": "lookup", "max_position_embeddings": 16})
    model = onnx.parser.parse_model("""
        <ir_version: 7, opset_import: ["": 11]>
        lookup (int64[b, n] input_ids, int64[b, n] attention_mask) => (float[b, n, 32] states) {
            mask = Unsqueeze <axes = [2]> (attention_mask)
            weights = Cast <to = 1> (mask)
            rows = Gather (table, input_ids)
            states = Mul (rows, weights)
        }""")
    table = torch.randn(32, 32, generator=torch.Generator().manual_seed(0)).numpy()
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx" / "model.onnx")
    return folder, table


def save_image_encoder(folder):
    torch.manual_seed(0)
    config = ViTConfig(image_size=16, patch_size=8, initializer_range=0.2, **SIZE)
    ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": 16}))
    return folder
