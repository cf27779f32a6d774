"""SmolLM2's published checkpoint, rewritten as the 8-bit GGUF file that llama.cpp loads."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm  # type: ignore[import-untyped]

from threadview.formats.objects import Fields

_Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(files: Mapping[str, Path], target: Path) -> None:
    """Write `target` one tensor at a time, so that memory never holds the whole model."""
    config = json.loads(files["config.json"].read_bytes())
    tensors = _tensors(files["model.safetensors"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, json.loads(files["tokenizer.json"].read_bytes()))
        for name, tensor in tensors.items():
            kind = _kind(tensor)
            size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
            renamed = str(names.get_name(name, try_suffixes=(".weight",)))
            writer.add_tensor_info(renamed, tensor.shape, np.dtype(np.float32), size, kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tqdm(tensors.items(), "Converting", unit=" tensors", disable=None, leave=False):
            weights = gguf.dequantize(tensor.view(np.uint8), gguf.GGMLQuantizationType.BF16)
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                weights = _interleaved(weights, config["hidden_size"] // config["num_attention_heads"])
            writer.write_tensor_data(gguf.quantize(weights, _kind(tensor)))


def _kind(tensor: NDArray[np.uint16]) -> gguf.GGMLQuantizationType:
    return _Q8 if tensor.ndim > 1 else gguf.GGMLQuantizationType.F32


def _tensors(path: Path) -> dict[str, NDArray[np.uint16]]:
    """A safetensors file of bfloat16, mapped from disk. Its own library cannot give that type to numpy."""
    with path.open("rb") as file:
        table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = file.tell()
    return {
        name: np.asarray(np.memmap(path, np.uint16, "r", data + row["data_offsets"][0], tuple(row["shape"])))
        for name, row in table.items()
        if name != "__metadata__"
    }


def _interleaved(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head against each other; llama.cpp rotates adjacent rows."""
    order = np.arange(len(weights)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return weights[order.ravel()]


def _describe_network(writer: gguf.GGUFWriter, config: Fields) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: Fields, tokenizer: Fields) -> None:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    controls = {token["id"] for token in tokenizer["added_tokens"]}
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in ids])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if number in controls else gguf.TokenType.NORMAL for number in ids]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
