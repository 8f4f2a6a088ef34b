-- An image is a complete reference, or the whole name of one of the site's own.
CREATE TABLE image_presets (
    name TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    image TEXT NOT NULL
);

INSERT INTO image_presets (name, title, image) VALUES
    ('pytorch', 'PyTorch 2.7, CUDA 12.8', 'docker.io/pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime'),
    ('pytorch-ngc', 'PyTorch from NVIDIA, 25.06', 'nvcr.io/nvidia/pytorch:25.06-py3'),
    ('tensorflow', 'TensorFlow 2.19', 'docker.io/tensorflow/tensorflow:2.19.0-gpu'),
    ('keras', 'Keras 3 on TensorFlow 2.19', 'docker.io/tensorflow/tensorflow:2.19.0-gpu'),
    ('jax', 'JAX from NVIDIA, 25.04', 'nvcr.io/nvidia/jax:25.04-py3'),
    ('transformers', 'Transformers on PyTorch', 'docker.io/huggingface/transformers-pytorch-gpu:latest');
