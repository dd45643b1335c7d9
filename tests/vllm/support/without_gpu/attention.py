"""Attention over vLLM's paged cache, in plain PyTorch."""

from itertools import pairwise

import torch
from vllm.v1.attention.backend import AttentionBackend, AttentionImpl, AttentionMetadataBuilder


class Backend(AttentionBackend):
    @staticmethod
    def get_name():
        return "CUSTOM"

    @staticmethod
    def get_impl_cls():
        return Attention

    @staticmethod
    def get_builder_cls():
        return Builder


class Builder(AttentionMetadataBuilder):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)

    def build(self, common_prefix_len, common_attn_metadata, fast_build=False):
        return common_attn_metadata


class Attention(AttentionImpl):
    def __init__(self, num_heads, head_size, scale, *_, **__):
        self.num_heads, self.head_size, self.scale = num_heads, head_size, scale

    def forward(self, layer, query, key, value, cache, batch, output, **_):
        """`cache` is [blocks, heads, tokens of a block, a key and a value]."""
        if batch is None:
            return output.zero_()
        block_size = cache.shape[2]
        real = (batch.slot_mapping >= 0).nonzero()[:, 0]
        slots = batch.slot_mapping[real]
        cache[slots // block_size, :, slots % block_size] = torch.cat([key, value], -1)[real]
        for row, (start, end) in enumerate(pairwise(batch.query_start_loc.tolist())):
            known = torch.arange(int(batch.seq_lens[row]))
            blocks = batch.block_table_tensor[row, known // block_size]
            keys, values = cache[blocks, :, known % block_size].transpose(0, 1).chunk(2, -1)
            output[start:end] = torch.nn.functional.scaled_dot_product_attention(
                query[start:end].transpose(0, 1),
                keys,
                values,
                attn_mask=known <= known[start - end :, None],
                scale=self.scale,
                enable_gqa=True,
            ).transpose(0, 1)
        return output
