"""Fits a line with TensorFlow's ParameterServerStrategy. Every role runs this file."""

import tensorflow as tf


def serve(cluster: tf.distribute.cluster_resolver.TFConfigClusterResolver) -> None:
    """Never returns. Berth ends the workers and parameter servers after the chief."""
    tf.distribute.Server(
        cluster.cluster_spec(), job_name=cluster.task_type, task_index=cluster.task_id
    ).join()


def coordinate(cluster: tf.distribute.cluster_resolver.TFConfigClusterResolver) -> None:
    strategy = tf.distribute.ParameterServerStrategy(cluster)
    coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    with strategy.scope():
        slope = tf.Variable(0.0)

    def step() -> None:
        inputs = tf.random.normal([64])
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((slope * inputs - 3 * inputs) ** 2)
        slope.assign_sub(0.1 * tape.gradient(loss, slope))

    traced = tf.function(step)
    # A slow worker's gradient is stale when it lands. Each epoch's join bounds how stale.
    for _epoch in range(10):
        for _ in range(10):
            coordinator.schedule(traced)
        coordinator.join()
    print(f"slope {slope.numpy():.2f}, kept on {slope.handle.device}")


resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
(coordinate if resolver.task_type == "chief" else serve)(resolver)
