"""Simulated captures for training and validation."""

from __future__ import annotations

import numpy as np
import torch
from numpy.random import Generator

from sciopt.arrays import Array
from sciopt.camera.geometry import even_shifts
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.camera.spectra import interpolation
from sciopt_nets.models.base import Batch, Preparation
from sciopt_nets.training.cameras import Example, capture, random_codes
from sciopt_nets.training.corpus import Corpus
from sciopt_nets.training.crops import as_light
from sciopt_nets.training.recipes import Recipe
from sciopt_nets.training.spectral_scenes import SpectralScenes
from sciopt_nets.training.video_scenes import VideoScenes

VALIDATION_SIDE = 192


class Batches:
    """Batches on the CPU, each with its `truth` among its tensors.

    `codes` is the user's own mask, with planes first; without it, masks are random.
    """

    def __init__(
        self, corpus: Corpus, kind: str, recipe: Recipe, codes: Array | None, prepare: Preparation
    ) -> None:
        self.prepare = prepare
        self.corpus, self.kind, self.recipe, self.codes = corpus, kind, recipe, codes
        self.scenes = (VideoScenes if kind == "video" else SpectralScenes)(corpus.training)

    def training(self, random: Generator) -> Batch:
        recipe = self.recipe
        planes, step = int(random.choice(recipe.planes)), int(random.choice(recipe.dispersions))
        count = recipe.batch
        if self.kind == "video":
            count = max(1, round(count * recipe.planes[0] / planes))
        shape = self._within_mask(planes, *recipe.crop)
        examples = [
            capture(
                random,
                self.scenes.draw(random, shape),
                self._operator(random, shape, step),
                recipe.noisy,
            )
            for _ in range(count)
        ]
        return self._stacked(examples)

    def validation(self) -> list[Batch]:
        """The middle of each held-out scene, noiseless, at the recipe's main geometry."""
        random, planes = np.random.default_rng(0), self.recipe.planes[0]
        batches = []
        for sizes in self.corpus.validation:
            scene = sizes[len(sizes) // 2]
            shape = self._within_mask(
                planes, *np.minimum(scene.shape[1:], VALIDATION_SIDE).tolist()
            )
            top, left = np.subtract(scene.shape[1:], shape[1:]) // 2
            scene = as_light(scene[:, top : top + shape[1], left : left + shape[2]])
            if self.kind == "video":
                truth = np.pad(
                    scene[:planes], [(0, max(planes - len(scene), 0)), (0, 0), (0, 0)], "reflect"
                )
            else:
                grids = np.linspace(0, 1, len(scene)), np.linspace(0.18, 0.83, planes)
                truth = np.tensordot(interpolation(*grids), scene, 1)
            operator = self._operator(random, shape, self.recipe.dispersions[0])
            batches.append(self._stacked([capture(random, truth, operator, 0)]))
        return batches

    def _within_mask(self, planes: int, rows: int, columns: int) -> tuple[int, int, int]:
        if self.codes is None:
            return planes, rows, columns
        return planes, min(rows, self.codes.shape[1]), min(columns, self.codes.shape[2])

    def _operator(self, random: Generator, shape: tuple[int, int, int], step: int) -> Operator:
        if self.codes is None:
            codes = random_codes(random, self.kind, shape)
        else:
            top, left = random.integers(np.subtract(self.codes.shape[1:], shape[1:]) + 1)
            codes = self.codes[: shape[0], top : top + shape[1], left : left + shape[2]]
        return Operator(codes, even_shifts(step, shape[0]))

    def _stacked(self, examples: list[Example]) -> Batch:
        blank = Measurement([[0.0]], [[[1.0]]], "video").altered(kind=self.kind)
        measurements = [
            blank.altered(y=each.y, operator=each.operator, noise=each.noise) for each in examples
        ]
        batch = Batch.of(measurements, self.prepare)
        truth = torch.from_numpy(np.stack([each.truth for each in examples])).contiguous()
        return Batch(batch.shifts, {**batch.tensors, "truth": truth})
