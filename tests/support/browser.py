"""A headless browser, driven by real mouse and keyboard events."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService


def start_browser(width=1300, height=1400):
    """Chromium; or Firefox, if SETAE_GECKODRIVER names its driver and `firefox` is beside that."""
    if driver := os.environ.get("SETAE_GECKODRIVER"):
        options = webdriver.FirefoxOptions()
        options.binary_location = os.path.join(os.path.dirname(driver), "firefox")
        for flag in ("--headless", f"--width={width}", f"--height={height}"):
            options.add_argument(flag)
        return webdriver.Firefox(service=FirefoxService(driver, log_path=os.devnull),
                                 options=options)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-smooth-scrolling", f"--window-size={width},{height}",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
