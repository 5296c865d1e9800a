# Single-label mode with K = 120, on train/CLASS/*.jpg and test/CLASS/*.jpg. Write the catalogue first:
#   hilum concepts cifar10.yaml --top 120 --llm MODEL --output cifar10-catalogue.yaml
name: cifar10
catalogue: cifar10-catalogue.yaml
sources:
  - {name: CIFAR-10, layout: image_folder, path: cifar10}
encoder: {name: facebook/dinov2-small, size: 112}
concepts: {supervision: label_free, steps: 500, batch: 64, prior_weight: 1.0}
architecture: {unlinked_edges: true}
graph: {steps: 300, rate: 0.005}
