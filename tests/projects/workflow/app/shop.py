from flask import Flask

app = Flask(__name__)


@app.get("/")
def home():
    return "<h1>Open for business</h1>"
