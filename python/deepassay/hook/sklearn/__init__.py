"""scikit-learn under the hook: the data and the class weights of one estimator."""
