"""Orange Models and Tables in; annotated Tables, Results and the hesitant model out."""
