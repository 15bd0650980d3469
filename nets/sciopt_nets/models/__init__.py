"""The networks, by method and kind."""

from sciopt_nets.models.admm_net import AdmmNet
from sciopt_nets.models.base import Decoder
from sciopt_nets.models.s2_transformer import S2Transformer
from sciopt_nets.models.unfold_spectral import UnfoldSpectral
from sciopt_nets.models.unfold_video import UnfoldVideo

MODELS: dict[tuple[str, str], type[Decoder]] = {
    (model.method, model.kind): model
    for model in (UnfoldVideo, UnfoldSpectral, AdmmNet, S2Transformer)
}
