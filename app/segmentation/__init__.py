"""SKU segmentation: scaling, PCA and k-means over a grid ranked by silhouette (Jackson, 2022)."""
