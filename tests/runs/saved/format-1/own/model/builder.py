import keras


def build(shape):
    return keras.Sequential([keras.layers.Dense(shape.outputs)])
