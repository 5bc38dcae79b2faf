"""Follows a Keras model through a loop of the script's own, with tf.GradientTape."""
